"""What each family of signals gives `blend`, and what four more signals would.

    python benchmarks/ablation.py DATA/gowalla-nyc DATA/foursquare-nyc DATA/weeplaces-nyc

Only the oldest 80% of each dataset is read: its newest fifth is the validation cut. The shortlists stay as they are,
and the network is trained again without each family, or with each extra signal.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
from common import parser_of
from placewalk.methods.blend.examples import SIGNAL_UNIT, Examples, examples_of, unfiltered_blocks
from placewalk.methods.blend.lessons import Snapshot, Split, splits
from placewalk.methods.blend.shortlist import NEXT_STOP
from placewalk.methods.blend.signals.families import FAMILIES, SIGNALS, fit_tables, heeded
from placewalk.methods.blend.training import Recipe, averaged, train

import placewalk
from placewalk.data.building import subset
from placewalk.graph.trust import standing
from placewalk.methods.base import Scored, State
from placewalk.methods.blend.method import Blend
from placewalk.methods.registry import make_method
from placewalk.parallel.context import Context

EXTRAS = ("expert mass", "trust mass", "TLoRW's score", "SgWalk's score")


def scores_for(method, state, lesson, examples):
    """The method's score for each shortlisted venue."""
    stops, scores = np.cumsum(examples.sizes), []
    asked = lesson.queries._make(
        [*(column[examples.queries] for column in lesson.queries[:-1]), lesson.queries.overrides]
    )
    shortlists = iter(np.split(examples.venues, stops[:-1]))
    for _, block in unfiltered_blocks(state.dataset, asked):
        scored = method.score(state, block)
        scored = scored.scores if isinstance(scored, Scored) else scored
        for start, query in zip(block.offsets, block.queries(), strict=False):
            scores.append(scored[start + np.searchsorted(query.venues, next(shortlists))])
    return np.concatenate(scores)


def with_extras(dataset, split, budget, seed):
    """The next-stop examples of a snapshot, the real moves first, with a column for each of EXTRAS."""
    snapshot = Snapshot(dataset, split, np.random.default_rng(seed))
    past, tables, overall = snapshot.past, fit_tables(snapshot.past, True), standing(snapshot.past)
    visited = past.visited_matrix()
    masses = [visited.T @ (weight / weight.mean()) for weight in (overall.expertise, overall.trust)]
    masses = [np.log((mass + 1) / (past.venues.visitor_counts + 1)) for mass in masses]
    methods = [make_method("tlorw", {}), make_method("sgwalk", {"dimensions": 32, "prior": 0})]
    states = [State(past, method.fit(past, Context())) for method in methods]
    for lesson in snapshot.lessons(budget, True):
        if lesson.occasion == NEXT_STOP and len(lesson.weights):
            examples = examples_of(past, tables, lesson)
            walk, vectors = (
                np.nan_to_num(scores_for(*pair, lesson, examples)) for pair in zip(methods, states, strict=True)
            )
            extras = np.column_stack([*(mass[examples.venues] for mass in masses), np.log1p(1000 * walk), vectors / 3])
            yield examples._replace(signals=np.hstack([examples.signals, (extras / SIGNAL_UNIT).astype(np.int16)]))


def quality(network, examples):
    """NDCG@10 and the answers' mean log loss, over the moves whose answer was shortlisted."""
    signals, query = (
        examples.signals * np.float32(SIGNAL_UNIT),
        np.repeat(np.arange(len(examples.sizes)), examples.sizes),
    )
    shared = examples.context[:, : len(network.by_context)] @ network.by_context + network.bias
    scores = signals @ network.linear + np.maximum(signals @ network.by_signal + shared[query], 0) @ network.output
    margins = scores - scores[examples.is_answer][query]
    ranks, losses = np.bincount(query, margins > 0), np.log(np.bincount(query, np.exp(margins)))
    return [np.average(values, weights=examples.weights) for values in ((ranks < 10) / np.log2(ranks + 2), losses)]


def ablate(folder):
    whole = placewalk.load(next(folder.glob("checkins.*")), folder / "friends.tsv", folder / "venues.csv")
    known = subset(whole, whole.checkins.time < np.quantile(whole.checkins.time, 0.8))
    is_past = known.checkins.time < np.quantile(known.checkins.time, 0.8)
    validation, past, blend = (
        next(with_extras(known, Split(known.checkins.counts * is_past, ~is_past, True), 10**6, 0)),
        subset(known, is_past),
        Blend(),
    )
    cuts = [split for split in splits(past, 0) if split.at_one_time][1::2]
    training = Examples.joined([part for cut in cuts for part in with_extras(past, cut, blend.lessons / 4, 1)])
    priors = np.array([signal.prior for signal in SIGNALS] + [0] * len(EXTRAS), np.float32)

    def trial(without=(), extra=None):
        signals, context = heeded(without)
        recipe = Recipe(blend.passes, blend.shrinkage, priors, np.r_[signals, np.array(EXTRAS) == extra], context)
        return quality(averaged([train(training, recipe, np.random.default_rng(i)) for i in range(2)]), validation)

    base = trial()
    trials = {f"without {family}": trial([family]) for family in FAMILIES}
    trials |= {f"with {extra}": trial(extra=extra) for extra in EXTRAS}
    return {label: (ndcg / base[0] - 1, loss - base[1]) for label, (ndcg, loss) in trials.items()}


def main():
    parser = parser_of(__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    folders, rows = parser.parse_args().folders, defaultdict(list)
    for folder in folders:
        for label, changes in ablate(folder).items():
            rows[label].append(changes)
    print("| Network |", *(f"{folder.name} |" for folder in folders), "Log loss, mean |")
    print("|---" * (len(folders) + 2) + "|")
    for label, changes in rows.items():
        print(f"| {label} |", *(f"{ndcg:+.1%} |" for ndcg, _ in changes), f"{np.mean(changes, axis=0)[1]:+.3f} |")


if __name__ == "__main__":
    main()
