import pytest

from support.caller import Caller
from support.cluster import running_cluster
from support.site import Site, public_directory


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


@pytest.fixture(scope="session")
def site():
    with public_directory() as directory:
        yield Site(directory)


@pytest.fixture
def home(site):
    """A directory of the ordinary user."""
    return site.new_home()
