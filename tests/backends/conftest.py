import pytest

from testbed.services import KEY
from testbed.services_rig import rigged


@pytest.fixture
def rig(request, monkeypatch, tmp_path):
    if request.param != "searxng":
        monkeypatch.setenv(f"{request.param.upper()}_API_KEY", KEY)
    with rigged(request.param, tmp_path) as made:
        yield made
