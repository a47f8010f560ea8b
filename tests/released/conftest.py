import tarfile

import pytest

from tests.released.stores import ARCHIVE


@pytest.fixture(scope="session")
def unpack(tmp_path_factory):
    """Gives a fresh copy of the store that version 0.1.0 made, beside its books."""

    def copy():
        root = tmp_path_factory.mktemp("released")
        with tarfile.open(ARCHIVE) as archive:
            # Debian 12 has Python 3.11.2, whose extractall takes no filter.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(root)
        return root / "store"

    return copy
