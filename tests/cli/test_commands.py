import json
import subprocess
import sys

import polars as pl
import pytest

import placewalk
from placewalk.cli.app import main
from placewalk.methods.registry import METHODS

NEAR = ("--near", "40.742,-73.989")


@pytest.fixture
def run(capsys, folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(list(arguments))
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return run


@pytest.fixture(scope="module")
def folder(city, tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    for name, table in city.tables()._asdict().items():
        table.select(pl.exclude("time") if name == "friends" else pl.all()).write_csv(folder / f"{name}.csv")
    placewalk.fit(city, "tlorw").save(folder / "model")
    (folder / "empty.csv").touch()
    (folder / "queries.csv").write_text("user,lat,lon\nu0001,40.742,-73.989\n,,\n")
    return folder


def test_fit_and_recommend_match_python(run, city):
    tables = ("checkins.csv", "--friends", "friends.csv", "--venues", "venues.csv")
    fitted = run("fit", *tables, "--method", "tlorw", "--set", "restart=0.2", "--default", "k=4", "--out", "new")
    assert "may be homes" in fitted.err
    options = ("--radius", "1.5km", "--visited", "include", "--category", "food,nightlife", "--max-per-category", "1")
    printed = json.loads(run("recommend", "new", "--user", "u0001", *NEAR, *options, "--format", "json").out)
    expected = placewalk.fit(city, "tlorw", restart=0.2).recommend(
        "u0001",
        (40.742, -73.989),
        k=4,
        radius_m=1500,
        visited="include",
        categories=["food", "nightlife"],
        max_per_category=1,
    )
    assert printed == expected.to_polars().to_dicts()
    assert len(printed) == 4


def test_the_table_shows_names_distances_and_reasons(run, folder):
    best = placewalk.open_model(folder / "model").recommend(near=(40.742, -73.989))[0]
    printed = run("recommend", "model", "--user", "nobody", *NEAR)
    assert all(part in printed.out.splitlines()[1] for part in (best.name, f"{best.distance_m:,.0f} m", best.reason))
    assert "'nobody' is unknown" in printed.err


def test_a_short_list_says_how_to_lengthen_it(run):
    printed = run("recommend", "model", "--near", "-33.9,151.2", "--format", "json")
    assert json.loads(printed.out) == []
    assert "--radius" in printed.err
    assert "`public`" in printed.err


def test_geojson_puts_the_longitude_first(run):
    lon, lat = json.loads(run("recommend", "model", "--format", "geojson").out)["features"][0]["geometry"][
        "coordinates"
    ]
    assert (round(lon), round(lat)) == (-74, 41)


@pytest.mark.parametrize(
    ("ending", "read"),
    [("csv", pl.read_csv), ("parquet", pl.read_parquet), ("json", pl.read_json), ("jsonl", pl.read_ndjson)],
)
def test_a_file_of_queries(run, folder, ending, read):
    run("recommend", "model", "--queries", "queries.csv", "--out", f"lists.{ending}", "-k", "2")
    expected = placewalk.open_model(folder / "model").recommend_many(folder / "queries.csv", k=2)
    assert (
        read(folder / f"lists.{ending}")["query", "rank", "venue"].rows() == expected["query", "rank", "venue"].rows()
    )


def test_trust_and_locals(run, city):
    assert len(json.loads(run("trust", "model", "--format", "json").out)) == city.user_count
    assert {line.split()[0] for line in run("locals", "model", *NEAR).out.splitlines()[1:]} == {
        "expert",
        "trusted",
        "popular",
    }


def test_methods(run):
    assert [method["name"] for method in json.loads(run("methods", "--format", "json").out)] == list(METHODS)
    assert ["restart", "0.5"] in [line.split()[:2] for line in run("methods", "tlorw").out.splitlines()]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit missing.csv --out new", "missing.csv"),
        ("fit empty.csv --out new", "empty"),
        ("fit checkins.csv --method magic --out new", "no method 'magic'"),
        ("fit checkins.csv --set colour=red --out new", "no blend parameter 'colour'"),
        ("fit checkins.csv --set colour --out new", "KEY=VALUE"),
        ("fit checkins.csv --out checkins.csv", "would be overwritten"),
        ("fit checkins.csv --out nowhere/new", "folder that exists"),
        ("recommend model --near 95,0", "latitude"),
        ("recommend model --near here", "LAT,LON"),
        ("recommend model -k 0", "k cannot be 0"),
        ("recommend model --radius far", "radius 'far'"),
        ("recommend model --queries queries.csv --user u0001", "columns of that file"),
        ("recommend model --out lists.doc", ".csv"),
        ("recommend checkins.csv", "not a placewalk model"),
        ("trust model --format geojson", "no positions"),
        ("demo --out .", "did not make"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, command, message):
    printed = run(*command.split(), status=2)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_a_failed_fit_leaves_the_model_whole(run, folder):
    before = (folder / "model").read_bytes()
    run("fit", "empty.csv", "--out", "model", status=2)
    assert (folder / "model").read_bytes() == before


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "placewalk", "--help"], capture_output=True, text=True
    )
    assert "recommend" in done.stdout
    assert not {"numpy", "numba", "polars", "pydantic"} & {
        line.split("|")[-1].strip() for line in done.stderr.splitlines()
    }


def test_the_parts_of_a_query_are_flags_and_the_cursor_is_noted(run):
    flags = ["--bbox", "-90,-180,90,180", "--boost", '{"v0001": 2}', "--open", "any", "--format", "json"]
    whole, first = (run("recommend", "model", *flags, "-k", k) for k in ("4", "2"))
    second = run("recommend", "model", *flags, "-k", "2", "--after", first.err.split("--after ")[1].split()[0])
    ranks = [[(place["rank"], place["venue"]) for place in json.loads(each.out)] for each in (first, second, whole)]
    assert ranks[0] + ranks[1] == ranks[2]
    assert json.loads(run("recommend", "model", "--among", "", "--format", "json").out) == []
