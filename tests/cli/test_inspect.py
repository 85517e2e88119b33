import json

import pytest
from typer.testing import CliRunner

import placewalk
from placewalk.cli.app import app

from support.exports import features
from support.tables import CHECKINS, saved


def inspect(*words):
    return CliRunner().invoke(app, ["inspect", *map(str, words)], catch_exceptions=False).stdout


def test_figures_columns_and_cuts(tmp_path):
    path = saved(tmp_path, CHECKINS.replace("user,", "who,") + "ana,007,2024-05-01,40.7363,-73.9922,\n,v,,1,2,\n")
    options = "--friends", saved(tmp_path, "ana,björn\n", "friends.csv"), "--column", "user=who", "--city", "nyc"
    [figures] = json.loads(inspect(path, *options, "--format", "json"))
    assert [figures[name] for name in ("users", "venues", "checkins", "friendships")] == [3, 2, 5, 1]
    assert (figures["revisit_share"], figures["private_venues"]) == (pytest.approx(0.2), 2)
    assert figures["tables"][0]["left_out"] == {"no user": {"rows": 1, "first_lines": [7]}}
    assert figures["cuts"][0]["checkins"] == 5
    assert ["who", "user"] in map(str.split, inspect(path, *options).splitlines())


def test_a_catalogue_with_or_without_its_option(tmp_path):
    path = saved(tmp_path, json.dumps({"features": features(lambda venue: {"amenity": "cafe", "seats": 4})}), "osm")
    for words in ([path], ["--venues", path, "--attribute", "seats"]):
        [figures] = json.loads(inspect(*words, "--format", "json"))
        assert (figures["checkins"], figures["unvisited_venues"]) == (0, 3)
    assert ["properties.seats", "attribute"] in figures["tables"][0]["columns"]


def test_a_model_file(tmp_path):
    placewalk.fit(placewalk.load(saved(tmp_path, CHECKINS)), method="popular").save(path := tmp_path / "model")
    [figures] = json.loads(inspect(path, "--format", "json"))
    assert (figures["method"], figures["checkins"]) == ("popular", 4)
    with pytest.raises(placewalk.InputError, match="holds its own data"):
        inspect(path, "--city", "nyc")
