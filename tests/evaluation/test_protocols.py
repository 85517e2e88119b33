from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset
from placewalk.evaluation.config import config_of
from placewalk.evaluation.protocols.splits import make_splits
from placewalk.geo import distance_m


def hourly(visits):
    """From "1a 2b": user 1 at a, then an hour later user 2 at b. Capitals lie 100 km north of small letters."""
    start = datetime(2020, 1, 1, tzinfo=UTC)
    rows = [
        (user, venue, start + timedelta(hours=hour), 40 + venue.isupper() + ord(venue) / 1e4, -74.0)
        for hour, (user, venue) in enumerate(visits.split())
    ]
    return build_dataset(pl.DataFrame(rows, ["user", "venue", "time", "lat", "lon"], orient="row"))


def undated(visits):
    return build_dataset(hourly(visits).tables().checkins.drop("time"))


def splits(data, test=None, **settings):
    return make_splits(data, config_of(settings, test is not None), test)


def answers(split):
    return {cases.task: cases.table["user", "answers"].rows() for cases in split.cases}


def test_replay_asks_the_moves_after_the_cut():
    (split,) = splits(hourly("1a 1b " * 12 + "1c 1a 2a 2z 1d 1X"), forms="exact")
    assert len(split.train.checkins.user) == 24
    assert answers(split) == {"any": [("1", ["a"]), ("1", ["d"]), ("2", ["z"])], "new": [("1", ["d"]), ("2", ["z"])]}
    assert split.cases[0].table["at", "history"].rows() == [("c", 24), ("a", 24), ("a", 0)]


def test_forms_of_a_query(city):
    exact, phone, anonymous = (cases.queries() for cases in splits(city, tasks="any")[0].cases)
    error_m = distance_m(*(table[axis].to_numpy() for table in (exact, phone) for axis in ("lat", "lon")))
    assert error_m.mean() == pytest.approx(100, abs=10)
    assert (phone["at"].count(), anonymous["user"].count(), exact["at"].count()) == (0, 0, len(exact))


@pytest.mark.parametrize("method", ["tlorw", pytest.param("blend", marks=pytest.mark.slow)])
def test_nothing_after_the_cut_reaches_a_fit(city, method):
    checkins, friends, venues, _ = city.tables()
    later = pl.col("time") >= checkins["time"].sort()[int(0.8 * len(checkins))]
    scrambled = checkins.with_columns(
        pl.when(later).then(pl.col(name).shuffle(seed)).otherwise(name) for seed, name in enumerate(["user", "venue"])
    ).with_columns(user=pl.when(later).then(pl.col("user").str.replace("7", "x")).otherwise("user"))
    trains = [
        splits(build_dataset(rows, friends, venues), min_user_checkins=5)[0].train for rows in (checkins, scrambled)
    ]
    assert all(one.equals(other) for one, other in zip(*(train.tables() for train in trains), strict=True))
    assert np.diff(trains[0].checkins.offsets).min() >= 5
    one, other = (placewalk.fit(train, method).state.arrays for train in trains)
    for name in one.keys() | other.keys():
        np.testing.assert_array_equal(one[name], other[name], err_msg=name)


def test_vicinity_holds_out_the_newest_of_each_cluster():
    (split,) = splits(hourly("1a 1a 1a 1a 1a 1a 1a 1a 1b 1a 1X 1Y 1Z 2a 2b"), protocol="vicinity")
    assert answers(split) == {"any": [("1", ["a", "b"]), ("1", ["Z"])], "new": [("1", ["b"]), ("1", ["Z"])]}
    assert split.cases[0].table["lat"][1] == pytest.approx(41 + ord("Y") / 1e4)


@pytest.mark.parametrize("protocol", ["vicinity", "holdout"])
def test_folds_take_turns(protocol):
    folds = splits(hourly("1a 1b 1c 1d 1e"), protocol=protocol, folds=5)
    assert [answers(split)["any"] for split in folds] == [[("1", [venue])] for venue in "edcba"]


def test_validation_never_sees_the_test():
    (split,) = splits(hourly("1a 1b 1c 1d 1e"), protocol="holdout", part="validation")
    assert answers(split)["any"] == [("1", ["d"])]
    assert sorted(split.train.venues.ids.series) == list("abc")


def test_a_ready_made_test_set():
    (split,) = splits(undated("1a 1b"), undated("1b 1c 2a"))
    assert answers(split) == {"any": [("1", ["b", "c"]), ("2", ["a"])], "new": [("1", ["c"]), ("2", ["a"])]}


def test_without_times_the_choice_is_seeded():
    data = undated(" ".join(f"1{venue}" for venue in "abcdefghijklmnopqrst"))
    first, again, other = (answers(splits(data, protocol="holdout", split_seed=seed)[0]) for seed in (0, 0, 1))
    assert first == again != other
    with pytest.raises(placewalk.InputError, match="vicinity or holdout"):
        splits(data)


@pytest.mark.parametrize(("protocol", "cure"), [("replay", "Try vicinity"), ("vicinity", "Try holdout")])
def test_too_little_data_names_another_protocol(protocol, cure):
    with pytest.raises(placewalk.InputError, match=cure):
        splits(hourly("1a 1X 2a"), protocol=protocol)


def test_an_answer_is_relevant_if_its_user_goes_there_more_than_to_their_average_venue():
    (split,) = splits(hourly("1a 1b 1b 1b 1b 1b 1b 1e 1b 1a"), protocol="holdout", tasks="any")
    assert split.cases[0].table["answers", "relevant"].row(0) == (["a", "b"], ["b"])


def test_a_stream_asks_each_move_before_its_end_is_recorded():
    (split,) = splits(hourly("1a 1b " * 12 + "1c 2a 1a 2z 1c 2a"), protocol="stream", forms=["exact", "phone"])
    exact_any, exact_new, phone_any, _ = (cases.table["user", "answers", "recorded"].rows() for cases in split.cases)
    assert exact_any == [("1", ["a"], 1), ("1", ["c"], 3), ("2", ["z"], 2), ("2", ["a"], 4)]
    assert exact_new == [("2", ["z"], 2)]  # A visit since the fit makes a venue old too.
    assert [recorded for *_, recorded in phone_any] == [0, 2, 1, 3]
    assert split.stream.venues["row", "venue"].rows() == [(0, "c"), (3, "z")]


def test_a_friendship_joins_a_stream_once_it_is_made_and_both_have_checked_in():
    checkins = hourly("1a 2b " * 12 + "1c 3a 1a 2a 4a 1b").tables().checkins
    made = datetime(2020, 1, 2, 2, 30, tzinfo=UTC)
    rows = [("1", "2", made), ("1", "3", None), ("3", "4", None), ("1", "nobody", None)]
    friends = pl.DataFrame(rows, checkins.select("user", friend="user", time="time").schema, orient="row")
    (split,) = splits(build_dataset(checkins, friends), protocol="stream")
    assert split.stream.friendships.rows() == [(1, "1", "3"), (3, "1", "2"), (4, "3", "4")]
    assert not len(split.train.friendships.one)


def test_next_asks_for_the_end_of_each_trajectory_in_its_part():
    """Of 320 check-ins, the last 32 are the test part. User 9 is a filler whom training has not seen."""
    test_part = "1a 1b 2a 2z 3a" + " 9a" * 24 + " 1b 1a 3b"
    data = hourly("1a 2b 3a 1b " * 64 + "2a 2b" + " 9a" * 30 + " " + test_part)
    (test,), (validation,) = (splits(data, protocol="next", part=part) for part in ("test", "validation"))
    not_told, told = (cases.table for cases in test.cases)
    assert told["user", "answers", "recorded"].rows() == [("1", ["b"], 33), ("1", ["a"], 62)]
    assert (told["arrive"] - told["time"]).to_list() == [timedelta(hours=1)] * 2
    assert not_told["arrive"].count() == told["lat"].count() == told["at"].count() == 0
    assert "2 of 4 trajectories are left out" in test.notes[0]
    assert (answers(validation), len(validation.stream.checkins)) == ({"any": [("2", ["b"])]}, 32)


@pytest.mark.parametrize(("protocol", "kept"), [("holdout", ["2c"]), ("replay", ["1c", "2c"])])
def test_feedback_does_not_give_an_answer_away(protocol, kept):
    checkins = hourly("2c 2b " + "1a 1b " * 4 + "1a 1c 1b").tables().checkins
    said = {"user": ["1", "1", "2"], "venue": ["c", "b", "c"], "time": [checkins["time"].min(), None, None]}
    data = build_dataset(checkins, feedback=pl.DataFrame(said).with_columns(kind=pl.lit("like")))
    (split,) = splits(data, protocol=protocol)
    assert sorted(map("".join, split.train.tables().feedback["user", "venue"].rows())) == kept


@pytest.mark.parametrize(("protocol", "hits"), [("replay", [0, 1]), ("stream", [1, 1])])
def test_a_venue_that_opens_after_the_fit_can_be_a_hit_only_in_a_stream(protocol, hits):
    data = hourly("1a 1b " * 8 + "2c 1a 1c 1b")
    found = placewalk.evaluate(data, "popular", protocol=protocol, forms="exact", tasks="any", privacy=False)
    assert found.cases.filter(method="favourites")["answers"].to_list() == [["c"], ["b"]]
    assert found.cases.filter(method="popular")["ranks"].list.len().to_list() == hits
