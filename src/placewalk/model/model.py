"""A fitted model: the object that answers."""

from collections.abc import Sequence
from datetime import datetime
from os import PathLike
from typing import Any

import polars as pl

from placewalk.data.queries import read_queries
from placewalk.errors import InputError
from placewalk.methods.base import Method, State
from placewalk.methods.table import is_built_in, make_method
from placewalk.model import insight, vectors
from placewalk.model.answers import places_of
from placewalk.model.asking import one_query
from placewalk.model.batch import Batch
from placewalk.model.file import Contents, read_model, write_model
from placewalk.model.folding import folded
from placewalk.model.live import Live
from placewalk.model.options import options_of
from placewalk.model.pickling import PackedState, packed_writes, unpack_writes
from placewalk.model.places import Places
from placewalk.model.ranking import Ranking
from placewalk.model.writes import Id, LiveWrites
from placewalk.work.context import Progress, context_of, no_progress

Position = Sequence[float]


class Model(LiveWrites):
    """Made by `fit` or `open_model`. Any number of threads may ask at once."""

    def __init__(self, method: Method, state: State, privacy: bool, defaults: dict[str, Any]) -> None:
        self.method, self.state, self.privacy, self.defaults = method, state, privacy, defaults
        self.dataset = state.dataset
        self.labels: dict[str, Any] = {}  # any JSON; kept in the model file
        self.live = Live(self.dataset, privacy, method.admits(state))

    def recommend(
        self,
        user: Id | None = None,
        near: Position | None = None,
        *,
        at: Id | None = None,
        time: datetime | str | None = None,
        **options: Any,
    ) -> Places:
        """The places that `user` should go to, `near` a (latitude, longitude) or standing `at` a venue.

        Every part is optional. The `options` are k, radius_m, history, visited, categories, exclude_categories,
        exclude, named_only, max_per_category, surprise, distance_decay and fallback.
        """
        chosen, catalogue = options_of(self.defaults, options), self.live.catalogue
        queries = one_query(self.live, catalogue, user, near, at, time, chosen.history)
        ranking = Ranking.of(self, catalogue, chosen, queries, with_reasons=True)
        ranking.fill(0, 1)
        places = places_of(ranking)
        places.unknown_user = user is not None and int(queries.user[0]) < 0 and not self.live.knows(str(user))
        return places

    def recommend_many(
        self,
        queries: Any,
        *,
        reasons: bool = False,
        threads: int | None = None,
        cluster: Any = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> pl.DataFrame:
        """The lists that `recommend` gives, for a data frame or file with any of the columns user, lat, lon, at, time.

        Each row is a place, with its `query` (from 0) and `rank` (from 1). With a `cluster`, which is a Dask
        scheduler's address or a `distributed.Client`, its workers give the same lists.
        """
        chosen, context = options_of(self.defaults, options), context_of(self.state.seed, threads, progress)
        table = read_queries(queries, timezone=self.dataset.timezone)
        return Batch(self, chosen, reasons).to_frame(table, context, cluster)

    def recommend_to_file(
        self,
        queries: Any,
        out: str | PathLike[str],
        *,
        reasons: bool = False,
        threads: int | None = None,
        cluster: Any = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> int:
        """Writes what `recommend_many` gives, all or nothing, and counts its rows. Neither table need fit in memory.

        The name of `out` ends in .csv, .tsv, .json, .jsonl, .geojson or .parquet.
        """
        batch = Batch(self, options_of(self.defaults, options), reasons)
        return batch.to_file(queries, out, context_of(self.state.seed, threads, progress), cluster)

    def trust(self) -> pl.DataFrame:
        """Every user's objectivity, consistency and trust."""
        return insight.trust_table(self.method, self.state, self.live)

    def locals(self, near: Position | None = None, radius_m: float | None = None) -> pl.DataFrame:
        """The experts, trusted users and popular venues of a vicinity, best first within each role."""
        radius_m = options_of(self.defaults, {"radius_m": radius_m}).radius_m
        return insight.locals_table(self.method, self.state, self.live, near, radius_m)

    def subgraph(
        self, user: Id | None = None, near: Position | None = None, radius_m: float | None = None
    ) -> pl.DataFrame:
        """The venues of the asker's subgraph, and who links each: the asker, friends, experts or trusted users."""
        radius_m = options_of(self.defaults, {"radius_m": radius_m}).radius_m
        return insight.subgraph_table(self.method, self.state, self.live, user, near, radius_m)

    def similar(self, venue: Id, k: int = 10, user: Id | None = None) -> pl.DataFrame:
        """The places most like a venue, by the method's vectors. Private ones are for a `user` who has been."""
        return vectors.similar(self, venue, k, user)

    def export_vectors(self, path: str | PathLike[str]) -> None:
        """Writes the users' and public venues' vectors as Parquet (.parquet) or word2vec text (.txt, .vec)."""
        vectors.export_vectors(self, path)

    def privacy_note(self) -> str | None:
        """How many venues the privacy rule hides, and the cure."""
        venues = (self.dataset.venues, self.dataset.unvisited)
        if not self.privacy or not (private := sum(int(part.private.sum()) for part in venues)):
            return None
        return (
            f"{private:,} of {sum(map(len, venues)):,} venues may be homes, and are shown only to their own visitors."
            " To show one to everyone, set `public` to true in the venue table."
        )

    def describe(self) -> dict[str, Any]:
        """How the model was fitted."""
        return {
            "method": self.method.name,
            "parameters": self.method.model_dump(mode="json"),
            "seed": self.state.seed,
            "privacy": self.privacy,
            "defaults": self.defaults,
        }

    def refit(self, *, threads: int | None = None, progress: Progress = no_progress) -> "Model":
        """A new model with the same settings, which has learned from the live writes and holds no erased user."""
        from placewalk.model.fitting import fit  # which builds on this module

        settings: dict[str, Any] = {"seed": self.state.seed, "privacy": self.privacy, "defaults": self.defaults}
        model = fit(folded(self.live), self.method, threads=threads, progress=progress, **settings)
        model.labels = dict(self.labels)
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Writes one file, all or nothing. It holds the check-ins, so it is personal data.

        After live writes it saves `refit()`, so that the file loses none of them and keeps no erased user.
        """
        if self.live.is_changed:
            self.refit().save(path)
            return
        settings = self.describe() | {"built_in": is_built_in(self.method), "labels": self.labels}
        write_model(path, Contents(settings, self.dataset, self.state.arrays))

    def __getstate__(self) -> tuple:
        """A pickle is for sending the model to another process. To keep it, use `save`."""
        fitted = (self.method, PackedState.of(self.state), self.privacy, self.defaults)
        return *fitted, self.labels, packed_writes(self.live)

    def __setstate__(self, pickled: tuple) -> None:
        method, state, privacy, defaults, labels, writes = pickled
        Model.__init__(self, method, state.unpacked(), privacy, defaults)
        self.labels = labels
        unpack_writes(writes, self.live)

    def __repr__(self) -> str:
        return f"<Model {self.method.name} on {self.dataset!r}>"


def open_model(path: str | PathLike[str], method: type[Method] | None = None) -> Model:
    """Opens a saved model. The file holds no code, so a model of your own method needs its class as `method`."""
    settings, dataset, arrays = read_model(path)
    if method is None and not settings["built_in"]:
        raise InputError(
            f"{path} holds your own method, {settings['method']}. Pass its class: open_model(path, method=…)."
        )
    chosen = make_method(method or settings["method"], settings["parameters"])
    model = Model(chosen, State(dataset, arrays, settings["seed"]), settings["privacy"], settings["defaults"])
    model.labels = settings["labels"]
    return model
