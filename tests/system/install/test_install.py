"""What a newcomer types first, and the ways to install without Debian's packages."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import ROOT, program
from support.pubsub import Broker


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository with the working tree as its one commit."""
    folder = tmp_path_factory.mktemp("origin")
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    git = ["git", f"--git-dir={folder}/.git", f"--work-tree={ROOT}"]
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "add", "--all"], cwd=ROOT, check=True)
    subprocess.run([*git, *identity, "commit", "--quiet", "--message=all"], cwd=ROOT, check=True)
    return f"file://{folder}"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder


def pip_install(venv, what):
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", venv / "bin/python"]
    subprocess.run([*pip, "uninstall", "--yes", "torpor"], check=True)
    assert not (venv / "bin/torpor").exists()
    subprocess.run([*pip, "install", "--no-compile", what], cwd=venv, check=True)


def run_the_main_job(spawn, folder, torpor, find=program):
    broker = Broker(spawn, folder / "broker", executable=find("torpor-broker"))
    flags = ["--broker", broker.uri, "--state", folder / "sensor", "--interval", 0.1]
    spawn(find("torpor-sensor"), *flags)
    alone = {"cwd": folder, "env": {"HOME": str(folder)}, "text": True}
    watch = [torpor, "watch", broker.uri, "--count", "2", "--timeout", "60"]
    assert subprocess.check_output(watch, **alone).count("verified") == 2


def test_the_demo_verifies_readings_and_shows_both_refusals(make):
    output = make("demo")
    assert len(re.findall(r"/load .* verified", output)) >= 3
    assert "replay refused" in output
    assert "forgery refused" in output


def test_the_installed_programs_run_the_main_job_outside_the_checkout(make, spawn, tmp_path):
    prefix = tmp_path / "prefix"
    make("install", f"PREFIX={prefix}")
    run_the_main_job(spawn, tmp_path, prefix / "bin/torpor", lambda name: prefix / "bin" / name)

    make("uninstall", f"PREFIX={prefix}")
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_clone_installs_programs_that_need_it_no_longer(make, url, spawn, tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    subprocess.run(["git", "clone", "--quiet", url, clone], check=True)
    make("install", f"PREFIX={prefix}", f"VENV={sys.prefix}", "CFLAGS=-O0", folder=clone)
    clone.rename(tmp_path / "moved")
    run_the_main_job(spawn, tmp_path, prefix / "bin/torpor", lambda name: prefix / "bin" / name)


def test_the_wheel_runs_the_main_job_and_has_every_file(make, venv, spawn, tmp_path):
    make("wheel")
    (wheel,) = (ROOT / "build/wheel").glob("*.whl")
    pip_install(venv, wheel)
    run_the_main_job(spawn, tmp_path, venv / "bin/torpor")

    def files(package):
        found = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
        return {path for path in found if path.suffix != ".pyc"}

    (installed,) = venv.glob("lib/*/site-packages/torpor")
    chart = {Path("web/static", name) for name in ("dygraph.min.js", "dygraph.copyright")}
    assert files(installed) == files(ROOT / "dist/python/torpor") | chart


def test_pip_installs_the_command_from_a_git_url(url, venv, spawn, tmp_path):
    pip_install(venv, f"git+{url}#subdirectory=dist/python")
    run_the_main_job(spawn, tmp_path, venv / "bin/torpor")
