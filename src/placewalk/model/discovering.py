"""The part of a model that answers questions about places."""

from os import PathLike

import polars as pl

from placewalk.model import vectors
from placewalk.model.recommending import Recommending
from placewalk.query.inputs import Id


class Discovering(Recommending):
    """A model's operations that are built on its rankings and its venues."""

    def similar(self, venue: Id, k: int = 10, user: Id | None = None) -> pl.DataFrame:
        """The places most like a venue, by the method's vectors. Private ones are for a `user` who has been."""
        return vectors.similar(self, venue, k, user)

    def export_vectors(self, path: str | PathLike[str]) -> None:
        """Writes the users' and public venues' vectors as Parquet (.parquet) or word2vec text (.txt, .vec)."""
        vectors.export_vectors(self, path)
