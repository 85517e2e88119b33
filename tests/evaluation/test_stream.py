from collections import Counter

import numpy as np
import pytest

import placewalk
from placewalk.data.building import subset
from placewalk.evaluation.runner.external import export_cases


@pytest.fixture(scope="module")
def town(city):
    """A fifth of the city's users, whose later check-ins reach many venues that are new."""
    return subset(city, city.checkins.user % 5 == 0)


def test_a_rule_counts_every_check_in_before_the_case_and_none_after(town):
    found = placewalk.evaluate(town, "popular", protocol="next", privacy=False, baselines=False, cutoffs=1000)
    (split,) = found.runner.splits
    fitted, later = (
        split.train.tables().checkins.select("user", "venue").rows(),
        split.stream.checkins.drop("time").rows(),
    )
    for recorded, (answer,), (rank,) in found.cases["recorded", "answers", "ranks"].rows():
        visitors = Counter(venue for _, venue in {*fitted, *later[:recorded]})
        counts = np.array(list(visitors.values()))
        assert (counts > visitors[answer]).sum() < rank <= (counts >= visitors[answer]).sum()


def test_a_method_is_told_the_time_of_the_answer_only_in_the_timed_form(town):
    class Punctual(placewalk.Method):
        def score_query(self, state, query):
            return None if np.isnan(query.arrive) else state.dataset.venues.visitor_counts[query.venues]

    found = placewalk.evaluate(town, Punctual, protocol="next", privacy=False, baselines=False, k=100)
    by_form = dict(found.figures.filter(metric="hit_rate", k=100)["form", "value"].rows())
    assert by_form["open"] == 0 < by_form["timed"]


def test_lists_cannot_come_from_a_file(town, tmp_path):
    with pytest.raises(placewalk.InputError, match="cannot come from a file"):
        export_cases(town, tmp_path, protocol="stream")
