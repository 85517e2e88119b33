"""Every signal is a function of the log up to now."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset
from placewalk.datasets.simulated import CENTRE
from placewalk.methods.blend.learning.examples import examples_of
from placewalk.methods.blend.learning.queries import TrainingQueries
from placewalk.methods.blend.log import Log
from placewalk.methods.blend.signals.columns import SIGNAL_NAMES
from placewalk.parallel.context import Context

from support.blend import differences, observed, signals_of
from support.blend_twin import Twin

HOUR = timedelta(hours=1)


@pytest.fixture(scope="module")
def tables():
    """A small simulated city in which no two check-ins share a time, and no venue is private or sensitive."""
    checkins, friends, venues = placewalk.load(*placewalk.simulate_city(40, 120, 40, seed=1)).tables()[:3]
    checkins = checkins.sort("time").with_columns(pl.col("time") + pl.duration(milliseconds=pl.int_range(pl.len())))
    checkins = checkins.filter(pl.int_range(pl.len()).reverse().over("user") < 120)
    # Some hops become too quick to be moves.
    is_quick = (pl.int_range(pl.len()) % 7 == 0) & (pl.col("time").diff().over("user") > HOUR / 10)
    quick = pl.when(is_quick).then(pl.col("time").shift().over("user") + timedelta(seconds=100.0005))
    checkins = checkins.with_columns(time=quick.otherwise("time")).sort("time")
    venues = venues.join(checkins, "venue", how="semi").with_columns(public=True, sensitive=False)
    return checkins, friends, venues


def recent_queries(checkins, count):
    """Yields (user, venue, time) just after the last check-ins of so many people."""
    last = checkins.unique("user", keep="last").sort("time").tail(count)
    for user, venue in last.select("user", "venue").rows():
        yield user, venue, checkins["time"].max() + HOUR / 6


@pytest.mark.slow
def test_each_signal_matches_its_plain_twin(tables):
    dataset = build_dataset(*tables)
    model, twin, alive = observed(dataset, privacy=False), Twin(dataset), set()
    for user, at, time in recent_queries(tables[0], 9):
        found = signals_of(model, user, at=at, time=time, arrive=time + HOUR, radius_m=50_000)[0]
        expected = [twin.signals(user, at, time, time + HOUR, venue) for venue in found["venue"]]
        for name in set(SIGNAL_NAMES) - {"retrieval_score"}:
            values = np.log1p([float(signals.get(name, 0)) for signals in expected])
            assert found[name].to_list() == pytest.approx(values, abs=0.02), name
            alive |= {name} if values.any() else set()
    # A query from a venue never lists that venue, and with privacy off none is sensitive.
    assert {name for name in set(SIGNAL_NAMES) - alive if "unused" not in name} == {
        "is_origin",
        "is_sensitive",
        "retrieval_score",
    }


@pytest.mark.parametrize("privacy", [True, False])
@pytest.mark.parametrize("fitted_share", [0, 0.6])
def test_live_writes_give_the_signals_of_one_pass(tables, fitted_share, privacy):
    checkins, friends, venues = tables
    past, rest = checkins[: int(fitted_share * len(checkins))], checkins[int(fitted_share * len(checkins)) :]
    known = venues.join(past if len(past) else checkins[:1], "venue", how="semi")
    live = observed(build_dataset(past if len(past) else None, None, known), privacy=privacy)
    for venue in venues.join(known, "venue", how="anti").iter_rows(named=True):
        live.add_venue(
            venue["venue"], (venue["lat"], venue["lon"]), category=venue["category"], public=True, sensitive=False
        )
    for part in rest.select("user", "venue", "time").iter_slices(97):
        live.check_in_many(part)
        live.recommend()
    for user, friend in friends.select("user", "friend").rows():
        live.add_friendship(user, friend)

    whole = observed(build_dataset(checkins, friends, venues), privacy=privacy)
    for user, at, time in recent_queries(checkins, 4):
        for parts in ({"at": at, "time": time}, {"time": time, "arrive": time + HOUR}, {"near": CENTRE}):
            assert differences(signals_of(live, user, **parts), signals_of(whole, user, **parts)) == []


def test_changing_the_future_changes_no_training_example(tables):
    checkins, friends, venues = tables
    cut = len(checkins) // 2
    shuffled = pl.concat([checkins[:cut], checkins[cut:].with_columns(pl.col("user").shuffle(0))])
    datasets = [build_dataset(each, friends, venues) for each in (checkins, shuffled)]
    queries = TrainingQueries(datasets[0], Log.of(datasets[0], 0), np.random.default_rng(0)).draw(2000)

    def signals(dataset, chosen):
        return examples_of(dataset, Log.of(dataset, 0), queries[chosen], Context()).signals

    is_past = queries["known"] <= cut
    assert len(signals(datasets[0], is_past)) > 1000
    assert np.array_equal(*(signals(dataset, is_past) for dataset in datasets))
    assert not np.array_equal(*(signals(dataset, ~is_past) for dataset in datasets))


def test_an_erased_person_leaves_the_signals_at_once(tables):
    checkins, friends, venues = tables
    erased = checkins["user"][len(checkins) // 2]
    without = observed(build_dataset(checkins.filter(pl.col("user") != erased), friends, venues), privacy=False)
    model = observed(build_dataset(*tables), privacy=False)
    user, at, time = next(query for query in recent_queries(checkins, 2) if query[0] != erased)

    def signals(model):
        return signals_of(model, user, at=at, time=time)

    assert {"visitors", "busy"} <= set(differences(signals(model), signals(without), 0.02))
    model.erase_user(erased)
    # A venue keeps its age, and people who share a bit may differ.
    assert set(differences(signals(model), signals(without), 0.02)) <= {"age", "move_people"}


def test_a_removed_check_in_leaves_the_signals_at_once(tables):
    model = observed(build_dataset(*tables))
    user, at, time = next(recent_queries(tables[0], 1))
    venue = model.recommend(user, at=at)[0].venue
    before = signals_of(model, user, at=at, time=time)
    model.check_in(user, venue, time=tables[0]["time"].max(), id="slip")
    assert "own_visits" in differences(before, signals_of(model, user, at=at, time=time))
    model.remove_check_in(user, id="slip")
    assert set(differences(before, signals_of(model, user, at=at, time=time))) <= {"age"}


class TestTheClock:
    def test_a_quiet_model_does_not_fade(self, tables):
        model, end = observed(build_dataset(*tables)), tables[0]["time"].max()
        soon, years_later = (signals_of(model, None, CENTRE, time=end + timedelta(weeks=weeks)) for weeks in (1, 365))
        assert differences(soon, years_later) == ["staleness"]

    def test_an_old_query_sees_no_negative_age(self, tables):
        model, end = observed(build_dataset(*tables)), tables[0]["time"].max()
        old, older = (signals_of(model, "u0001", CENTRE, time=end - timedelta(weeks=weeks)) for weeks in (52, 104))
        assert differences(old, older) == []
        assert old[0]["own_2d"].max() > 0

    def test_one_mistyped_year_ages_nothing(self, tables):
        checkins, friends, venues = tables
        slip = checkins[-1:].with_columns(pl.col("time") + timedelta(days=365), user=pl.lit("typist"))
        plain, mistyped = (
            observed(build_dataset(each, friends, venues)) for each in (checkins, pl.concat([checkins, slip]))
        )
        fresh = [signals_of(model, None, CENTRE)[0]["votes_7d"].sum() for model in (plain, mistyped)]
        assert fresh[1] == pytest.approx(fresh[0], rel=0.01)

    def test_after_a_long_silence_the_clock_runs_again(self, tables):
        checkins, model = tables[0], observed(build_dataset(*tables))
        venue = model.recommend(None, CENTRE)[0].venue

        def fresh_votes():
            return signals_of(model, None, CENTRE)[0].filter(venue=venue)["votes_7d"].item()

        before, later = fresh_votes(), checkins.filter(pl.col("venue") != venue)
        model.check_in_many(later.select("user", "venue", pl.col("time") + timedelta(days=400)))
        assert fresh_votes() < before / 5
