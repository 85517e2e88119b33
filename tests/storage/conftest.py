import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    return str(tmp_path / "writes.sqlite") if request.param == "sqlite" else request.getfixturevalue("postgres_url")
