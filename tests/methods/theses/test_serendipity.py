import placewalk

from support.formulas import fitted, own_scores
from support.tables import dataset_of, ids

VISITS = {
    "ann": "a b c d e f",
    "bob": "a b c d e f find find find once",
    "cat": "a b c d e find find find a a a",
    "dan": "a b c d e find find home home home",
    "eve": "a b c d far far far",
    **{f"tourist{number}": "a b c d e f" for number in range(4)},
}


def test_a_find_scores_the_venues_shared_with_its_similar_regulars():
    assert own_scores(fitted(dataset_of(VISITS), "serendipity"), "ann") == {"find": 6 + 5 + 5, "home": 5}
    assert own_scores(fitted(dataset_of(VISITS), "serendipity", shared_venues=4), "ann")["far"] == 4


def test_lists_no_popular_venue_and_no_home_and_says_why():
    model = placewalk.fit(dataset_of(VISITS), "serendipity")
    (place,) = model.recommend("ann", visited="include")
    assert (place.venue, place.reason) == ("find", "little known; a regular haunt of 3 people who share your places")
    assert ids(model.recommend("stranger")) == ["find"]


def test_history_finds_similar_people():
    assert own_scores(fitted(dataset_of(VISITS), "serendipity"), None, history=list("abcde"))["find"] == 15
