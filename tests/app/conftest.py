import pytest

from tests.app.books import books, cli, write


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "in", books())


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's store, which tests only read, and what the command printed."""
    store = tmp_path_factory.mktemp("demo")
    result = cli("demo", "--store", store)
    assert result.exit_code == 0, result.output
    return store, result.output
