from collections import defaultdict
from typing import Any

import numpy as np
from pydantic import field_validator

from placewalk.arrays import Arrays, Offsets
from placewalk.data.dataset import Dataset
from placewalk.errors import suggest
from placewalk.kernels.ref import Ref, wrap
from placewalk.methods.base import Method, Scored, State, parameter
from placewalk.methods.blend.examples import Examples, examples_of
from placewalk.methods.blend.lessons import Snapshot, splits
from placewalk.methods.blend.network import Network
from placewalk.methods.blend.scoring import final_scores, strongest_reasons
from placewalk.methods.blend.shortlist import PLANS, Desk, describe_block, desk_for
from placewalk.methods.blend.signals.clock import tells_hours
from placewalk.methods.blend.signals.families import FAMILIES, SIGNALS, Tables, fit_tables, heeded
from placewalk.methods.blend.training import Recipe, averaged, train
from placewalk.methods.reasons import Reasons
from placewalk.parallel.context import Context
from placewalk.query.block import Block
from placewalk.serialisation import flatten, restore


class Blend(Method):
    """A ranker that trains itself on place, crowd, habit, time, sequence, taste and friends. It needs no settings."""

    lessons: int = parameter(80_000, "Most training queries to replay; 0 keeps the prior weights", ge=0, le=10**7)
    members: int = parameter(4, "Networks in the ensemble", ge=1, le=64, search=(1, 8))
    passes: int = parameter(4, "Passes over the examples", ge=1, le=1000, search=(2, 10))
    shrinkage: float = parameter(120.0, "Pull toward the prior weights, in examples", ge=0, search=(10, 1000), log=True)
    without: tuple[str, ...] = parameter((), f"Families of signals for the network to ignore: {', '.join(FAMILIES)}")

    @field_validator("without")
    @classmethod
    def _families_exist(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(names) - set(FAMILIES):
            raise ValueError(f"there is no family {name!r}. {suggest(name, FAMILIES).rstrip('.')}")
        return names

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        networks = self.train(self.examples(dataset, context), context)
        return flatten(networks, "networks") | flatten(fit_tables(dataset, tells_hours(dataset)), "tables")

    def examples(self, dataset: Dataset, context: Context) -> dict[int, Examples]:
        """By occasion."""
        found, has_hours = splits(dataset, context.seed) if self.lessons else [], tells_hours(dataset)

        def replay(number: int, _: int) -> list[tuple[int, Examples]]:
            snapshot = Snapshot(dataset, found[number], np.random.default_rng([context.seed, number]))
            tables = fit_tables(snapshot.past, has_hours)
            lessons = (each for each in snapshot.lessons(self.lessons / len(found), has_hours) if len(each.weights))
            return [(lesson.occasion, examples_of(snapshot.past, tables, lesson)) for lesson in lessons]

        parts: dict[int, list[Examples]] = defaultdict(list)
        for replayed in context.in_parts("Replaying the past", replay, len(found), 1):
            for occasion, examples in replayed:
                parts[occasion].append(examples)
            replayed.clear()
        return {occasion: Examples.joined(examples) for occasion, examples in parts.items()}

    def train(self, examples: dict[int, Examples], context: Context) -> Network:
        """The ensembles, stacked by occasion."""
        recipe = Recipe(
            self.passes, self.shrinkage, np.array([s.prior for s in SIGNALS], np.float32), *heeded(self.without)
        )

        def member(number: int, _: int) -> Network:
            return train(examples.get(number // self.members), recipe, np.random.default_rng([context.seed, number]))

        members = context.in_parts("Training", member, len(PLANS) * self.members, 1)
        ensembles = [averaged(members[start : start + self.members]) for start in range(0, len(members), self.members)]
        return Network(*map(np.stack, zip(*ensembles, strict=True)))

    def score(self, state: State, block: Block) -> Scored:
        described = describe_block(state.scratch(_desk), block)
        return Scored(final_scores(state.derived(_networks), described), described)

    def explain(self, state: State, block: Block, pairs: Offsets, evidence: Any) -> Reasons:
        return Reasons(*strongest_reasons(state.derived(_networks), evidence, state.dataset.visitors, pairs))


def _desk(state: State) -> Ref[Desk]:
    return desk_for(state.dataset, restore(Tables, "tables", state.arrays))


def _networks(state: State) -> Ref[Network]:
    return wrap(restore(Network, "networks", state.arrays))
