import placewalk

from support.tables import dataset_of, scores


def test_people_with_the_same_friends_are_sent_to_each_others_venues():
    visits = {"ann": "a", "amy": "b", "joe": "x", "jim": "y", "one": "p", "two": "q"}
    dataset = dataset_of(visits, [("ann", "one"), ("amy", "one"), ("joe", "two"), ("jim", "two")])
    model = placewalk.fit(dataset, "pte", samples=20_000, experts=False, trusted=False, privacy=False)
    for_ann, for_joe = scores(model.recommend("ann")), scores(model.recommend("joe"))
    assert for_ann["b"] > for_ann["y"] + 0.3
    assert for_joe["y"] > for_joe["b"] + 0.3
