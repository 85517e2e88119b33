import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

import placewalk
from placewalk.evaluation.config import config_of, settings_of
from placewalk.evaluation.entries import entries_of
from placewalk.methods.registry import METHODS

EXAMPLES = Path(__file__).parents[2] / "examples"


def methods_in(config):
    settings = settings_of(config, {})
    methods = settings.pop("methods")
    return {entry.method.name for entry in entries_of(methods, config_of(settings))[0]}


@pytest.mark.parametrize("config", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_parts_are_valid(config):
    assert methods_in(config)


def test_replay_has_every_method():
    assert methods_in(EXAMPLES / "replay.toml") == set(METHODS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets")
    checkins, friends, _ = placewalk.simulate_city(users=60, venues=80, days=30, seed=0)
    for name, rows in {"dated": checkins, "undated": checkins.drop("time")}.items():
        (folder / name).mkdir()
        rows.write_csv(folder / name / "checkins.csv")
        friends.write_csv(folder / name / "friends.csv")
    return folder


def study(*arguments):
    return subprocess.run([sys.executable, EXAMPLES / "study.py", *arguments], capture_output=True, text=True)


@pytest.mark.slow
def test_a_reduced_study_resumes_and_summarises_earlier_runs_too(folder, tmp_path):
    costly = ",".join(METHODS.keys() - {"tlorw", "serendipity", "lore"})
    common = [folder, "--out", tmp_path, "--reduced", "--without", costly]
    first = study(*common, "--parts", "serendipity,replay")
    assert first.returncode == 0, first.stderr
    assert "undated, replay: skipped" in first.stderr

    second = study(*common, "--parts", "serendipity,shares", "--datasets", "dated")
    assert second.returncode == 0, second.stderr
    assert "Resuming: 6 of 6" in second.stderr
    assert len(pl.read_csv(tmp_path / "dated/shares/sweeps.csv").filter(task="any")) == 16
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert "blend" not in summary
    lore = pl.read_csv(tmp_path / "dated/serendipity/metrics.csv").filter(method="lore", metric="f", k=10)
    assert f"| lore | {100 * lore['value'].item():.2f} | – |" in summary.replace("*", "")
    for chart in ("shares", "serendipity"):
        assert f"({chart}.svg)" in summary
        assert "dated" in ElementTree.parse(tmp_path / f"{chart}.svg").getroot().itertext()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--parts", "share"], "Did you mean 'shares'"), (["--datasets", "paris"], "no dataset 'paris'")],
)
def test_a_slip_shows_before_any_work(folder, tmp_path, arguments, message):
    result = study(folder, "--out", tmp_path / "out", *arguments)
    assert (result.returncode, message in result.stderr, (tmp_path / "out").exists()) == (2, True, False)
