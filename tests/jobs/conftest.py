import pytest

from support.caller import Caller
from support.cluster import running_cluster


@pytest.fixture(scope="session")
def cluster():
    with running_cluster() as started:
        yield started


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def caller(tmp_path):
    return Caller(tmp_path)
