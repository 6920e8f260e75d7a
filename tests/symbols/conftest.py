import shutil

import pytest

from tests.symbols.support import compile_c


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("built") / "program")


@pytest.fixture
def program(built, tmp_path):
    """A copy that a test may change."""
    return shutil.copy(built, tmp_path / "program")
