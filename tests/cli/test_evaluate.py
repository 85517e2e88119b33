import json

import polars as pl
import pytest
from typer.testing import CliRunner

import placewalk
from placewalk.cli.app import app


@pytest.fixture
def run(city, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    city.tables().checkins.write_csv("checkins.csv")
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_options_overrule_the_config(run, tmp_path):
    (tmp_path / "study.toml").write_text('protocol = "vicinity"\ntasks = ["any"]\nmethods = ["tlorw"]')
    result = run(
        "evaluate checkins.csv --config study.toml --protocol holdout --set tlorw.restart=0.2 --sweep surprise=0,1"
        " --no-privacy --out run --format json"
    )
    assert {row["method"] for row in json.loads(result.stdout)} >= {"tlorw (restart=0.2)", "nearby"}
    assert pl.read_csv("run/metrics.csv").columns == ["method", "task", "k", "metric", "value"]
    assert pl.read_csv("run/sweeps.csv")["at"].to_list() == [0, 1]
    settings = json.loads((tmp_path / "run/manifest.json").read_text())["settings"]
    assert (settings["protocol"], settings["tasks"], settings["privacy"]) == ("holdout", ["any"], False)


def test_export_then_score_outside_lists(run):
    run("evaluate checkins.csv --forms exact --tasks new --export --out export")
    cases = pl.read_parquet("export/test/fold-0/cases.parquet")
    cases.select("task", "case", rank=1, venue=pl.col("answers").list.first()).write_csv("oracle.csv")
    result = run("evaluate checkins.csv --forms exact --tasks new --lists oracle=oracle.csv --out run")
    assert "New places, asked from a known venue: oracle is best" in result.stdout


def test_tune_starts_from_the_defaults(run):
    trials = json.loads(run("tune checkins.csv --method nearby --trials 3 --set softening_m=50 --format json").stdout)
    assert [row["own_weight"] for row in trials if row["trial"] == 0] == [20]
    assert (len(trials), "softening_m" in trials[0]) == (3, False)


def test_a_slip_shows_before_the_data_is_read(run):
    with pytest.raises(placewalk.InputError, match="no method among"):
        run("evaluate missing.csv --methods nearby --set tlorw.restart=0.1 --out run")


def test_tune_says_how_to_check_all_that_it_tuned(run):
    said = run(
        "tune checkins.csv --method tlorw --trials 1 --search restart --set distance_decay=1 --protocol vicinity"
    )
    assert "--methods tlorw --protocol vicinity --set distance_decay=1.0 --set restart=0.5" in said.stderr


def test_a_test_file_needs_no_positions(run):
    pl.read_csv("checkins.csv").select("user", "venue").head(50).write_csv("test.csv")
    assert "favourites" in run("evaluate checkins.csv --test test.csv --methods nearby --out run").stdout
