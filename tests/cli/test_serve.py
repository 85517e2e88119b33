import socket
from contextlib import closing

import pytest

import placewalk
from placewalk.cli.app import main
from placewalk.service.manager import ModelManager

from support.tables import dataset_of


@pytest.fixture
def path(tmp_path, monkeypatch):
    for name in ("PLACEWALK_API_KEY", "PLACEWALK_DATABASE"):
        monkeypatch.delenv(name, raising=False)
    cafes = [{"venue": venue, "category": "Cafe"} for venue in "ab"]
    placewalk.fit(dataset_of({"ann": "a b", "bob": "a"}, venues=cafes), "nearby").save(
        path := tmp_path / "city.placewalk"
    )
    return path


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ending:
        main([str(argument) for argument in arguments])
    return ending.value.code, capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0"], "PLACEWALK_API_KEY"),
        (["--host", ""], "PLACEWALK_API_KEY"),
        (["--compare", "nearest,tlrow"], "Did you mean 'tlorw'"),
        (["--tiles", "osm"], "{z}/{x}/{y}"),
        (["--database", "mysql://"], "Cannot use that database"),
        (["--refit-every", "6"], "as in 6h"),
        (["--drop-checkins"], "--refit-every"),
        (["--follow-venues", "places"], "--follow"),
        (["--follow", "checkins.csv"], "URL#TABLE"),
        (["--variant", "new=missing.placewalk:5%"], "missing.placewalk"),
    ],
)
def test_bad_options_end_it_before_it_serves(capsys, path, options, message):
    status, notes = run(capsys, "serve", path, "--port", 0, *options)
    assert status == 2
    assert message in notes


def test_a_damaged_file_is_called_by_its_own_name(capsys, path):
    path.write_bytes(path.read_bytes()[:-9])
    assert f"{path} is truncated" in run(capsys, "serve", path, "--port", 0)[1]
    assert list(path.parent.iterdir()) == [path]


def test_a_port_in_use(capsys, path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in run(capsys, "serve", path, "--port", taken.getsockname()[1])[1]


def test_refit_writes_the_file_that_it_is_told_to(capsys, path):
    with closing(ModelManager(path)) as manager:
        manager.start()
        manager.check_in("cat", "b")
    before = path.read_bytes()
    status, notes = run(capsys, "refit", path, "--out", out := path.with_stem("new"))
    assert (status, path.read_bytes()) == (0, before)
    assert "4 check-ins by 3 users" in notes
    assert placewalk.open_model(out).dataset.user_count == 3


def test_refit_never_replaces_its_database(capsys, path):
    with closing(ModelManager(path)) as manager:
        manager.start()
        manager.check_in("cat", "b")
    status, notes = run(capsys, "refit", path, "--out", manager.store.name)
    assert (status, "is the database" in notes) == (2, True)
    assert "4 check-ins" in run(capsys, "refit", path)[1]
