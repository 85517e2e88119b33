import os
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


# These start servers, processes or databases, or train for seconds. Other slow tests carry the mark themselves.
SLOW_FOLDERS = [
    Path(__file__).parent / name for name in ("service", "storage", "parallel", "cli", "learning/embedding")
]
SLOW_FIXTURES = {"real_data", "chromium", "postgres_url"}


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(getattr(item, "fixturenames", ())) or set(SLOW_FOLDERS) & set(item.path.parents):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """`.ci/run` provides everything, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("PLACEWALK_TEST_NO_SKIPS"):
        data_is_missing = "PLACEWALK_TEST_DATA" in str(report.longrepr)
        report.outcome = "skipped" if data_is_missing else "failed"
    return report


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("PLACEWALK_TEST_DATA")):
        pytest.skip("set PLACEWALK_TEST_DATA to the folder of real datasets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    return program


@pytest.fixture
def postgres_url():
    """The URL of a new, empty database."""
    if not (server := os.environ.get("PLACEWALK_TEST_POSTGRES")):
        pytest.skip("set PLACEWALK_TEST_POSTGRES to a server's URL, such as postgresql://postgres@127.0.0.1:5432")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    yield f"{server}/{name}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def city():
    """A tiny simulated city."""
    import placewalk

    return placewalk.load(*placewalk.simulate_city(users=150, venues=200, days=60, seed=0))
