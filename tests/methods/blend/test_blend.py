from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset, subset
from placewalk.data.moves import moves
from placewalk.datasets.simulated import CENTRE
from placewalk.methods.blend.examples import Examples
from placewalk.methods.blend.lessons import splits
from placewalk.methods.blend.method import Blend
from placewalk.methods.blend.signals.families import CONTEXT, SIGNALS
from placewalk.methods.blend.signals.outings import outing_links
from placewalk.methods.blend.training import Recipe, train
from placewalk.parallel.context import Context

from support.tables import HERE, ids


@pytest.fixture(scope="module")
def config():
    return placewalk.load(*placewalk.simulate_city(users=400, venues=400, days=90))


@pytest.fixture(scope="module")
def model(config):
    return placewalk.fit(config, lessons=20_000)


def test_is_the_default(model):
    assert model.method.name == "blend"


def test_learning_beats_its_priors_and_the_rule(config):
    cut, checkins = np.quantile(config.checkins.time, 0.8), config.tables().checkins
    past, starts = subset(config, config.checkins.time < cut), moves(config.checkins)
    starts = starts[config.checkins.time[starts] >= cut]
    queries = checkins[starts].select("user", "lat", "lon", "time", at="venue")

    def reciprocal_rank(method, **parameters):
        lists = placewalk.fit(past, method, **parameters).recommend_many(queries, visited="include", fallback=False)
        return (1 / lists.filter(pl.col("venue") == checkins["venue"].gather(starts[lists["query"]] + 1))["rank"]).sum()

    assert reciprocal_rank("blend") > 1.03 * reciprocal_rank("blend", lessons=0) > 1.1 * reciprocal_rank("nearby")


def test_every_signal_is_alive_and_finite(config):
    examples = Blend(lessons=5000).examples(config, Context())[0]
    assert np.isfinite(examples.context).all()
    constant = [signal.name for signal, sd in zip(SIGNALS, examples.signals.std(axis=0), strict=True) if not sd]
    assert constant == ["tapped through", "has a kind"]  # nobody hurries in this town, and all venues have categories
    assert [name for name, sd in zip(CONTEXT, examples.context.std(axis=0), strict=False) if not sd] == [
        "tapped through of here"
    ]


def test_a_snapshot_never_holds_its_future(config):
    for past_counts, is_future, at_one_time in splits(config, 0):
        is_past = past_counts > 0
        assert not (is_past & is_future).any()
        assert at_one_time == (config.checkins.time[is_past].max() < config.checkins.time[is_future].min())


@pytest.mark.parametrize("time", [pl.lit(None), pl.col("time").max(), pl.col("time").min()], ids=str)
def test_a_table_of_counts_teaches_that_people_return(config, time):
    checkins, _, venues = config.tables()
    counts = checkins.group_by("user", "venue").agg(pl.col("lat", "lon").first(), count=pl.len(), time=time)
    favourites = counts.sort("count", "user", "venue").unique("user", keep="last").filter(pl.col("count") >= 5)
    model = placewalk.fit(build_dataset(counts, venues=venues), lessons=20_000)
    lists = model.recommend_many(favourites.select("user"), visited="include")
    assert (lists["venue"] == favourites["venue"].gather(lists["query"])).sum() > 0.9 * len(favourites)


def test_the_network_learns_what_no_linear_score_can():
    """The answer is the venue with the largest signal or the smallest, as the context says."""
    rng, count = np.random.default_rng(0), 4000
    signals, sign = rng.normal(0, 1, (count, 8, 1)), rng.choice([-1, 1], (count, 1)).astype(np.float32)
    best = (signals[:, :, 0] * sign).argmax(axis=1)
    numbers, rows = np.arange(count, dtype=np.int32), (1024 * signals).reshape(-1, 1).astype(np.int16)
    is_answer = (np.arange(8) == best[:, None]).ravel()
    examples = Examples(
        numbers, np.full(count, 8, np.int32), np.ones(count, np.float32), sign, numbers, is_answer, rows
    )

    network = train(examples, Recipe(10, 1.0, np.zeros(1, np.float32), np.ones(1, bool), np.ones(1, bool)), rng)

    hidden = signals @ network.by_signal + (sign @ network.by_context + network.bias)[:, None]
    assert ((signals @ network.linear + np.maximum(hidden, 0) @ network.output).argmax(axis=1) == best).mean() > 0.95


def nightlife(model, hour):
    places = model.recommend(near=CENTRE, time=f"2024-07-05T{hour:02}:00-04:00", k=20)
    return sum(place.category.startswith("Nightlife") for place in places)


def test_the_hour_changes_the_list(model):
    assert nightlife(model, 22) > nightlife(model, 7) + 3


def test_some_undated_rows_leave_the_hours_on(config):
    checkins, friends, venues = config.tables()
    gaps = checkins.with_columns(pl.when(pl.int_range(pl.len()) % 4 > 0).then("time"))
    model = placewalk.fit(build_dataset(gaps, friends, venues), lessons=20_000)
    assert all(np.isfinite(array).all() for name, array in model.state.arrays.items() if not name.endswith(".time"))
    assert nightlife(model, 22) > nightlife(model, 7) + 3


def test_bare_dates_tell_nothing_of_the_hour(config):
    checkins = config.tables().checkins.with_columns(pl.col("time").dt.date())
    model = placewalk.fit(placewalk.load(checkins, timezone="America/New_York"), lessons=5000)
    for hour in range(10, 20):
        model.check_in("u0002", checkins["venue"][hour], time=f"2024-07-01T{hour}:05")
    for asked in (model, model.refit()):
        assert asked.recommend("u0001", CENTRE, time="2024-07-05T22:00") == asked.recommend("u0001", CENTRE)


def test_a_history_makes_an_anonymous_list_personal(model, config):
    history = config.tables().checkins.filter(user="u0001")["venue"]
    own, borrowed = ids(model.recommend("u0001", k=30)), ids(model.recommend(history=history, k=30))
    impersonal = ids(model.recommend(exclude=history, k=30))
    assert len(set(own) & set(borrowed)) > len(set(own) & set(impersonal))


def test_the_numbers_in_reasons_are_true(model, config):
    checkins, friendships, _ = config.tables()
    friendships = pl.concat([friendships["user", "friend"], friendships.select(user="friend", friend="user")])
    queries = checkins.sample(200, seed=0).select("user", "time", at="venue")
    places = model.recommend_many(queries, visited="include", reasons=True)
    visitors = {venue: set(users) for venue, users in checkins.group_by("venue").agg("user").rows()}
    kinds = set()
    for query, venue, reason in places["query", "venue", "reason"].rows():
        user, (number, _, rest) = queries["user"][query], reason.partition(" ")
        kinds.add(reason.strip("0123456789 ")[:16])
        if rest == "of your friends have been":
            assert int(number) == len(visitors[venue] & set(friendships.filter(user=user)["friend"])) >= 3
        elif rest == "people have been here":
            assert int(number) == len(visitors[venue]) >= 3
        elif reason.startswith("you have"):
            assert user in visitors[venue]
    assert len(kinds) >= 7


def test_a_common_next_stop_is_listed_for_that_reason():
    """Of two equally popular and close bars, everyone who leaves the cinema goes to the first."""
    start, rows = datetime(2024, 1, 1, tzinfo=UTC), []
    for person in range(8):
        day = start + timedelta(days=person)
        rows += [(f"a{person}", "cinema", day), (f"a{person}", "first", day + timedelta(hours=2))]
        rows += [(f"b{person}", "second", day + timedelta(hours=2))]
    checkins = pl.DataFrame(rows, ["user", "venue", "time"], orient="row").with_columns(lat=HERE[0], lon=HERE[1])
    best = placewalk.fit(build_dataset(checkins)).recommend(at="cinema")[0]
    assert (best.venue, best.reason) == ("first", "people often go here next")


def test_an_unknown_family_is_refused(city):
    with pytest.raises(placewalk.InputError, match="Did you mean 'hours'"):
        placewalk.fit(city, without=["hour"])


def test_a_person_counts_once_in_a_link():
    start = datetime(2024, 1, 1, tzinfo=UTC)
    outings = [("ann", 0, "a b c"), ("ann", 2, "a b"), ("bob", 0, "b a"), ("cat", 2, "d"), ("dan", 2, "d d")]
    rows = [
        (user, venue, start + timedelta(days=day, hours=hour), *HERE)
        for user, day, venues in outings
        for hour, venue in enumerate(venues.split())
    ]
    dataset = build_dataset(pl.DataFrame(rows, ["user", "venue", "time", "lat", "lon"], orient="row"))
    links, people, _ = outing_links(dataset, 10)
    from_a = slice(*links.offsets[dataset.venues.ids.find("a") :][:2])
    assert dataset.venues.ids.take(links.targets[from_a]).to_list() == ["b", "c"]
    assert links.weights[from_a] == pytest.approx([1 + 0.6, 1 / 2], rel=0.02)
    assert people[from_a].tolist() == [[1, 1], [0, 0]]
