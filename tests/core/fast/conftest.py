import pytest

from core.fast.builds import Assembled, Portable
from support.cortex import CORES


@pytest.fixture(scope="module", params=[*CORES, "portable"])
def build(request):
    return Portable() if request.param == "portable" else Assembled(request.param)
