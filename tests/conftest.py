import pytest
from hypothesis import settings
from pytest_textual_snapshot import SVGImageExtension

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_configure(config):
    SVGImageExtension.file_extension = "svg"
    config.option.snapshot_dirname = config.rootpath / "snapshots"


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """Keeps every test away from the user's cache, build-id cache and settings."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    for name in ("XDG_CACHE_HOME", "DEBUGINFOD_URLS", "PERF_CONFIG", "PERF_BUILDID_DIR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return home
