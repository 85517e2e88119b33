import pytest

from placewalk import InputError, load
from placewalk.data.loading import read

from support.exports import warnings_of
from support.tables import left_out, saved, utc

VISITS = {"user": ["a", "b"], "venue": ["v", "w"], "lat": [1, 9], "lon": [2, 2], "time": ["2024-01-01", "2024-01-01"]}


def feedback_of(dataset):
    return sorted(dataset.tables().feedback.rows(), key=lambda row: row[:3])


def test_each_kind_is_kept_and_each_fault_counted(tmp_path):
    good = ["a,v,Not interested,,2024-02-01", "a,w,saved,,", "b,v,like,1,", "b,v,rating,4.5,", "c,v,,2,"]
    bad = ["a,v,poke,,", "a,v,rating,0,", "a,x,like,,", "a,v,like,,2199-01-01"]
    dataset, report = read(VISITS, feedback=saved(tmp_path, "\n".join(["user,venue,kind,value,time", *good, *bad])))
    assert feedback_of(dataset) == [
        ("a", "v", "dismiss", None, utc(2024, 2, 1)),
        ("a", "w", "save", None, None),
        ("b", "v", "like", None, None),
        ("b", "v", "rating", 4.5, None),
        ("c", "v", "rating", 2, None),
    ]
    causes = {"unknown kind": [7], "unreadable rating": [8], "unknown venue": [9], "time in the future": [10]}
    assert left_out(report.feedback) == causes
    assert feedback_of(load(*dataset.tables())) == feedback_of(dataset)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "no kind column"),
        ({"action": ["poke"] * 5}, "the feedback frame: .* 'action' holds 'poke'"),
        ({"score": [2, 3, 4, 8, 10]}, "2 of its ratings are over 5"),
    ],
)
def test_refusals(columns, message):
    with pytest.raises(InputError, match=message):
        load(VISITS, feedback={"user": list("abcde"), "venue": ["v"] * 5} | columns)


def test_cuts_apply_to_feedback():
    times = ["2024-01-02", "2024-01-02", "2024-06-01"]
    feedback = {"user": ["a"] * 3, "venue": ["v", "w", "v"], "stars": [1, 2, 3], "time": times}
    dataset, report = read(VISITS, feedback=feedback, bbox=(0, 0, 5, 5), until="2024-03-01")
    assert ([row[3] for row in feedback_of(dataset)], report.feedback.rows_cut) == ([1], 2)


def rated(stars, **options):
    rows = [{"user": f"u{number:02}", "venue": "v", "lat": 1, "lon": 2, "stars": n} for number, n in enumerate(stars)]
    dataset, report = read(rows, **options)
    assert dataset.checkin_count == len(stars)
    return [row[3] for row in feedback_of(dataset)], warnings_of(report)


def test_ratings_among_the_checkins_are_feedback():
    assert rated([5, None, 0, 2]) == ([5, 2], "")
    assert rated([5, -3]) == ([5], "1 ratings in 'stars' are not from 1 to 5. Their check-ins are kept.")


@pytest.mark.parametrize(("stars", "doubt"), [([3, 4, 9, 10], "goes up to 10"), ([4.5] * 12, "is the same for all")])
def test_another_scale_or_a_venues_average_is_not_taken_for_feedback(stars, doubt):
    ratings, warnings = rated(stars)
    assert not ratings
    assert doubt in warnings


def test_ratings_that_all_agree_are_believed_once_named():
    assert rated([5] * 12, columns={"rating": "stars"}) == ([5] * 12, "")
