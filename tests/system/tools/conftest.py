from pathlib import Path

import pytest
from click.testing import CliRunner

from support.mock_broker import MockBroker
from support.private_site import PrivateBroker
from torpor.cli import main


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def torpor():
    """Runs a command in this process, which saves starting Python, and checks its exit code."""

    def run(*args, code=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def mock():
    with MockBroker() as broker:
        yield broker


@pytest.fixture
def keys(torpor):
    """Makes NAME.key and NAME.pub for an owner and two readers, and the controller's key."""
    public = {name: torpor("reader", f"{name}.key").stdout for name in ("owner", "anna", "ben")}
    for name, text in public.items():
        Path(f"{name}.pub").write_text(text)
    Path("controller.pub").write_text(torpor("controller").stdout)
    return {name: text.strip() for name, text in public.items()}


@pytest.fixture
def private_mock():
    with PrivateBroker() as broker:
        yield broker
