"""Skip-gram against gensim with two workers, on SgWalk's walks and settings: time, and F@5 under `vicinity`.

python benchmarks/skipgram.py DATA/gowalla-nyc [--seeds 2]
"""

import time
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import polars as pl
from common import parser_of
from gensim.models import Word2Vec

import placewalk
from placewalk.evaluation.config import config_of
from placewalk.evaluation.protocols.splits import VISITED, Split, make_splits
from placewalk.learning.embedding.skipgram import Embedding, occurrences
from placewalk.methods.base import State
from placewalk.methods.mixins.embedding import SkipGram, SkipGramFactors
from placewalk.methods.theses.sgwalk import SgWalk
from placewalk.model.model import Model
from placewalk.parallel.context import Context


def load_city(folder: Path) -> placewalk.Dataset:
    return placewalk.load(folder / "checkins.tsv.gz", folder / "friends.tsv")


def vicinity_split(folder: Path) -> Split:
    return make_splits(load_city(folder), config_of({"protocol": "vicinity"}, ready_made=False))[0]


def timed(work: Any, *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def by_gensim(method: SkipGram, walks: np.ndarray, node_count: int, seed: int, workers: int) -> tuple[Embedding, float]:
    """The time leaves out turning the walks into words."""
    words = np.arange(node_count).astype(str).astype(object)
    sentences = [words[walk[walk >= 0]].tolist() for walk in np.random.default_rng(seed).permutation(walks)]
    trained, seconds = timed(
        Word2Vec,
        sentences,
        vector_size=method.dimensions,
        window=method.window,
        negative=method.negatives,
        ns_exponent=method.noise_power,
        alpha=method.rate,
        min_alpha=method.rate * 1e-4,
        epochs=method.passes,
        sg=1,
        sample=0,
        min_count=1,
        seed=seed,
        workers=workers,
    )
    inputs, outputs = np.full((2, node_count, method.dimensions), np.nan, np.float32)
    nodes = list(map(int, trained.wv.index_to_key))
    inputs[nodes], outputs[nodes] = trained.wv.vectors, trained.syn1neg
    return Embedding(inputs, outputs, occurrences(walks, node_count)), seconds


def f_at_5(method: SkipGramFactors, embedding: Embedding, split: Split) -> dict[str, float]:
    """In percent, by task, with no fallback and no privacy rule."""
    arrays = method.factors(embedding, split.train.user_count)
    state = State(split.train, {name: np.ascontiguousarray(array) for name, array in arrays.items()})
    model, figures = Model(method, state, privacy=False, defaults={}), {}
    for cases in split.cases:
        lists = model.recommend_many(cases.queries(), k=5, visited=VISITED[cases.task], fallback=False)
        answers = cases.table["answers"].gather(lists["query"])
        hits = lists.select(pl.col("venue").is_in(answers)).to_series()
        precision, recall = hits.sum() / 5, (hits / answers.list.len()).sum()
        figures[cases.task] = 200 * precision * recall / (precision + recall) / len(cases.table)
    return figures


def compare(label: str, ours: list[float], theirs: list[float]) -> None:
    print(
        f"{label:<44} ours {mean(ours):6.2f}   peer {mean(theirs):6.2f}   ours / peer {mean(ours) / mean(theirs):.3f}"
    )


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()

    split, method = vicinity_split(options.folder), SgWalk()
    node_count = split.train.user_count + split.train.venue_count
    scorers = {"default": method, "no prior": SgWalk(prior=0), "no prior, input": SgWalk(prior=0, venue_table="input")}
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(options.seeds):
        walks = method.walk(split.train, Context(seed))
        method.embed(walks[:10], node_count, Context(seed))  # compiles
        runs = {
            "ours": timed(method.embed, walks, node_count, Context(seed)),
            "theirs": by_gensim(method, walks, node_count, seed, workers=2),
        }
        for side, (embedding, seconds) in runs.items():
            figures["seconds"][side].append(seconds)
            for name, scorer in scorers.items():
                for task, figure in f_at_5(scorer, embedding, split).items():
                    figures[f"F@5, {name}, {task}"][side].append(figure)
    for label, sides in figures.items():
        compare(label, **sides)
    print(f"{sum(figures['seconds']['theirs']) / sum(figures['seconds']['ours']):.1f} times as fast as gensim")


if __name__ == "__main__":
    main()
