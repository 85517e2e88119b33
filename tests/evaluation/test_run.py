from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import placewalk
from placewalk.data.building import subset
from placewalk.evaluation.config import config_of
from placewalk.evaluation.entries import entries_of
from placewalk.evaluation.run import Evaluation
from placewalk.evaluation.runner import cache
from placewalk.evaluation.runner.external import export_cases

QUICK = {"forms": "exact", "baselines": False}


class Within(placewalk.Method):
    """The nearest venues; any `reach` but 5 loses some of them."""

    reach: int = placewalk.parameter(1, "Best at 5", ge=0, search=(1, 5))

    def score_query(self, state, query):
        return np.where(query.venues % 5 >= abs(self.reach - 5), -query.distance_m, np.nan)


class Broken(placewalk.Method):
    def fit(self, dataset, context):
        raise RuntimeError("out of luck")


@pytest.fixture
def fits(monkeypatch):
    """Counts the fits, and interrupts the run at the `limit`."""
    seen = SimpleNamespace(count=0, limit=None)

    def counted(*arguments, **settings):
        if seen.count == seen.limit:
            raise KeyboardInterrupt
        seen.count += 1
        return placewalk.fit(*arguments, **settings)

    monkeypatch.setattr("placewalk.evaluation.runner.jobs.fit", counted)
    return seen


def test_replay_averages_within_users_first(city):
    found = placewalk.evaluate(city, "nearby", tasks="new", privacy=False, **QUICK)
    model, gains = placewalk.fit(found.runner.splits[0].train, "nearby", privacy=False), {}
    for case in found.case_table.iter_rows(named=True):
        listed = [
            place.venue
            for place in model.recommend(case["user"], at=case["at"], near=(case["lat"], case["lon"]), fallback=False)
        ]
        gain = 1 / np.log2(listed.index(case["answers"][0]) + 2) if case["answers"][0] in listed else 0
        gains.setdefault((case["user"], case["history"] > 0), []).append(gain)
    assert found.value("nearby", "new") == pytest.approx(np.mean([np.mean(each) for each in gains.values()]))
    newcomers = [np.mean(each) for (_, known), each in gains.items() if not known]
    assert found.summary["newcomers"].item() == pytest.approx(np.mean(newcomers))
    assert found.cases["ranks"].list.min().le(10).sum() == sum(gain > 0 for each in gains.values() for gain in each)


def test_the_fallback_is_off_unless_asked_for(city):
    off, on = (placewalk.evaluate(city, "favourites", fallback=given, **QUICK) for given in (None, True))
    assert off.value("favourites", "new") == 0 < on.value("favourites", "new")
    assert on.value("favourites", "new", "fallback_share") == 1


def test_query_options_share_a_fit(city, fits):
    here = placewalk.evaluate(city, {"method": "tlorw", "sweep": {"surprise": [0, 1]}}, by_distance=True, **QUICK)
    assert fits.count == 1
    assert here.value("tlorw / distance", "any", "distance_m") < here.value("tlorw", "any", "distance_m")
    assert here.value("tlorw [surprise=1]", "any", "unexpectedness") > here.value("tlorw", "any", "unexpectedness")


def test_seeds_give_a_spread(city):
    method = {"method": "tlorw", "label": "walk", "steps": 50}
    both, *alone = (placewalk.evaluate(city, method, seeds=seeds, tasks="any", **QUICK) for seeds in ([0, 1], 0, 1))
    values = [found.value("walk", "any") for found in alone]
    assert both.summary["value", "sd"].row(0) == pytest.approx((np.mean(values), np.std(values, ddof=1)))
    assert values[0] != values[1]


def test_resumes_and_is_never_stale(city, tmp_path, monkeypatch, fits):
    monkeypatch.setattr(Evaluation, "save", lambda self, folder: None)

    def run(data=city, methods=("popular", "nearby"), limit=None, **settings):
        fits.count, fits.limit = 0, limit
        found = placewalk.evaluate(data, methods, out=tmp_path / "run [1]", **QUICK, **settings)
        fitted = fits.count
        assert_frame_equal(found.figures, placewalk.evaluate(data, methods, **QUICK, **settings).figures)
        return fitted

    with pytest.raises(KeyboardInterrupt):
        run(limit=1)
    assert [run(), run()] == [1, 0]
    next(tmp_path.rglob("*.parquet")).write_bytes(b"torn")
    assert run() == 1
    assert run(methods=["popular", {"method": "nearby", "label": "nearby", "own_weight": 1}]) == 1
    assert run(privacy=False) == run(fallback=True) == run(subset(city, np.arange(len(city.checkins.user)) > 0)) == 2
    assert run(methods=Within) == run(methods=Within) == 1


def test_lists_are_not_reused_once_the_privacy_words_change(city, tmp_path, monkeypatch, fits):
    monkeypatch.setattr(Evaluation, "save", lambda self, folder: None)
    before = placewalk.evaluate(city, "popular", out=tmp_path, **QUICK)
    (words := tmp_path / "words.toml").write_text('[private.ours]\nphrases = "bar, coffee shop"')
    monkeypatch.setenv("PLACEWALK_PRIVACY_WORDS", str(words))
    after = placewalk.evaluate(city, "popular", out=tmp_path, **QUICK)
    assert fits.count == 2
    assert after.value("popular", "any") < before.value("popular", "any")


@pytest.mark.parametrize("name", ["code.py", "words.toml", "weights.safetensors"])
def test_the_hash_of_the_source_covers_word_lists_and_shipped_weights(tmp_path, monkeypatch, name):
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path)
    before = cache.versions.__wrapped__()["source"]
    (tmp_path / name).write_text("new")
    assert cache.versions.__wrapped__()["source"] != before


def test_one_failure_loses_nothing_else(city):
    found = placewalk.evaluate(city, [Broken, "nearby", "popular"])
    assert found.failures == {"broken": "RuntimeError: out of luck"}
    assert found.methods == ["nearby", "popular", "nearest", "favourites"]
    assert found.verdict[1].startswith("New places, asked from a known venue: nearby ")


def test_a_users_method_cannot_change_what_the_others_learn_from(city):
    class Careless(Within):
        def fit(self, dataset, context):
            dataset.visits.counts[:] = 1
            return {}

    beside, alone = (placewalk.evaluate(city, methods, **QUICK) for methods in ([Careless, "nearby"], "nearby"))
    assert beside.value("nearby", "any") == alone.value("nearby", "any")


def test_what_weakens_a_comparison_is_noted(city):
    def notes(data, **settings):
        return " ".join(placewalk.evaluate(data, ["nearby", "popular"], **{"privacy": False} | QUICK | settings).notes)

    checkins = city.tables().checkins
    counts = checkins.group_by("user", "venue").agg(pl.col("lat", "lon").first(), count=pl.len())
    one_blank = checkins.with_columns(pl.when(pl.int_range(pl.len()) > 0).then("time"))
    assert notes(placewalk.load(checkins)) == ""
    assert "No answer is a venue that its user had visited" in notes(placewalk.load(counts), protocol="holdout")
    assert f"{len(checkins):,} of the test check-ins are in the training data" in notes(city, test=city)
    assert "count as the oldest" in notes(placewalk.load(one_blank))
    assert "another's test answers" in notes(city, protocol="holdout", part="validation", folds=2)
    assert "The privacy rule hides" in notes(city, privacy=True)
    assert "The minimum counts dropped" in notes(city, min_venue_checkins=10)
    assert "The task new has no case" in notes(city, test=city)


def test_a_label_cannot_take_a_baselines_place(city):
    with pytest.raises(placewalk.InputError, match="name of a baseline"):
        placewalk.evaluate(city, {"method": "nearest", "label": "nearby"})


def test_outside_lists_must_be_for_these_cases(city, tmp_path):
    export_cases(city, tmp_path, forms="exact")

    def score(part, count=None):
        cases = pl.read_parquet(tmp_path / part / "fold-0/cases.parquet").filter(task="any")[:count]
        lists = cases.select("task", "case", rank=1, venue=pl.col("answers").list.first())
        return placewalk.evaluate(city, {"label": "mine", "lists": lists}, tasks="any", **QUICK)

    with pytest.raises(placewalk.InputError, match="there is no case"):
        score("validation")
    whole = score("test")
    few = score("test", 5)
    assert few.entries[0].describe() != whole.entries[0].describe()
    assert "venues are dropped" in few.notes[0] + whole.notes[0]
    assert f"{len(whole.case_table) - few.cases['ranks'].list.len().sum():,} under mine" in " ".join(few.notes)


def test_a_grid_grows_past_a_best_edge(city):
    found = placewalk.evaluate(
        city, {"method": Within, "sweep": {"reach": [2, 3]}, "extend": 9}, privacy=False, **QUICK
    )
    assert found.sweeps[0].grid == {"reach": [2, 3, 4, 5, 6]}


@pytest.mark.parametrize(
    ("name", "values", "best", "beyond"),
    [
        ("restart", [0.01, 0.1, 1], [0.01], 0.001),
        ("restart", [0.01, 0.1, 1], [1], None),
        ("restart", [0.1, 0.5, 0.9], [0.9], 1),
        ("restart", [0.1, 0.5, 0.9], [0.5, 0.9], None),
        ("steps", [10, 100, 1000], [10], 1),
        ("expert_share", [0, 0.1], [0], None),
    ],
)
def test_an_edge_is_where_all_the_best_lie_and_a_further_value_is_allowed(name, values, best, beyond):
    _, (sweep,) = entries_of({"method": "tlorw", "sweep": {name: values}}, config_of({}))
    assert sweep.beyond([(value,) for value in best]).get(name) == beyond


def test_chance_is_below_the_rules(city):
    found = placewalk.evaluate(city, ["chance", "popular"], protocol="holdout", baselines=False, tasks="any")
    assert 0 < found.value("chance", "any") < found.value("popular", "any") / 2


def test_tuning_finds_the_best_and_sees_the_edge(city):
    tuning = placewalk.tune(city, Within, trials=12)
    assert (tuning.parameters, tuning.on_edge) == ({"reach": 5}, ["reach"])
    on_validation = placewalk.evaluate(city, Within(reach=5), part="validation", **QUICK)
    assert tuning.default_value < tuning.value == on_validation.value("within (reach=5)", "any")


def test_lists_ranked_elsewhere_score_as_ours_do(city, tmp_path):
    export_cases(city, tmp_path, forms="exact")
    folder = tmp_path / "test/fold-0"
    visitors = pl.read_parquet(folder / "checkins.parquet").group_by("venue").agg(visitors=pl.col("user").n_unique())
    eligible = pl.read_parquet(folder / "eligible").join(visitors, "venue")
    everything = pl.read_parquet(folder / "cases.parquet").select("task", "case").join(visitors, how="cross")
    methods = ["popular"]
    for label, pairs in {"eligible": eligible, "careless": pl.concat([everything, everything])}.items():
        lists = pairs.sort("visitors", "venue", descending=[True, False]).with_row_index("rank")
        methods.append({"label": label, "lists": lists})
    ours, *theirs = placewalk.evaluate(city, methods, **QUICK).metrics.partition_by("method", include_key=False)
    for table in theirs:
        assert_frame_equal(table, ours)
    with pytest.raises(placewalk.InputError, match="form phone"):
        placewalk.evaluate(city, methods)


@pytest.mark.parametrize(
    ("methods", "settings", "message"),
    [
        ("tlrow", {}, "Did you mean 'tlorw'"),
        ({"method": "tlorw", "sweep": {"restart": [0.1, 7]}}, {}, "restart cannot be 7"),
        ({"method": "tlorw", "k": 3}, {}, "cutoffs"),
        (["nearby", "nearby"], {}, "Two methods"),
        ("nearby", {"protocol": "replya"}, "Did you mean 'replay'"),
        ("nearby", {"folds": 5}, "no folds"),
        ("nearby", {"protocol": "next", "forms": "phone"}, "Choose from: open, timed"),
        ("nearby", {"seed": 1}, "Did you mean 'seeds'"),
        ("nearby", {"config": "missing.toml"}, "Cannot read"),
        (Broken, {"baselines": False}, "out of luck"),
    ],
)
def test_bad_input(city, methods, settings, message):
    with pytest.raises(placewalk.InputError, match=message):
        placewalk.evaluate(city, methods, **settings)
