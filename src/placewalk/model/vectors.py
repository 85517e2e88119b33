"""What a method's vectors give beyond recommendations: similar places, and an export."""

from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import polars as pl

from placewalk.arrays import Indices, Mask, Scores
from placewalk.atomic import replacing
from placewalk.errors import InputError
from placewalk.geo import distance_m
from placewalk.methods.base import Vectors
from placewalk.query.eligibility import CLOSED, NO_VENUES, PRIVATE
from placewalk.query.inputs import id_text
from placewalk.query.options import options_of
from placewalk.ranking.fitted import Fitted

_PARQUET, _WORD2VEC = (".parquet",), (".txt", ".vec")


def similar(model: Fitted, venue: str | int, k: int = 10, user: str | int | None = None) -> pl.DataFrame:
    """The places whose vectors are most like the venue's, by cosine. Private ones are for a `user` who has been."""
    vectors, catalogue, k = _vectors(model).venues, model.live.catalogue, options_of({}, {"k": k}).k
    known, number = catalogue.flags & PRIVATE == 0, catalogue.find(id_text(venue))
    known[_visited(model, user)] = True
    if number < 0 or not known[number]:
        raise InputError(f"There is no venue {venue!r:.80}. Check the id.")
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    if number >= len(vectors) or not lengths[number] > 0:
        raise InputError(f"The fit gave the venue {venue!r:.80} no vector. Choose one with more visitors.")

    listable = (known & (catalogue.flags & CLOSED == 0))[: len(vectors)] & (lengths > 0)
    listable[number] = False
    others, fitted = np.flatnonzero(listable).astype(np.int32), catalogue.fitted
    cosines = np.einsum("ij,j->i", vectors, vectors[number] / lengths[number])[others] / lengths[others]
    best = np.lexsort((fitted.tie_rank[others], -cosines))[:k]
    places = others[best]
    return (
        catalogue.listings(places)
        .with_row_index("rank", 1)
        .with_columns(
            distance_m=distance_m(fitted.lat[number], fitted.lon[number], fitted.lat[places], fitted.lon[places]),
            similarity=cosines[best].astype(float).clip(-1, 1),
        )
    )


def export_vectors(model: Fitted, path: str | PathLike[str]) -> None:
    """Writes Parquet (.parquet) or word2vec text (.txt, .vec), without private or closed venues and erased users."""
    if (suffix := Path(path).suffix.lower()) not in _PARQUET + _WORD2VEC:
        raise InputError(f"Cannot tell a format from {path}. End the name in .parquet, or .txt or .vec for word2vec.")
    vectors, dataset = _vectors(model), model.dataset
    public = model.live.catalogue.flags[: dataset.venue_count] & (PRIVATE | CLOSED) == 0
    users = _rows("user", dataset.user_ids.series, vectors.users, ~model.live.erased)
    table = pl.concat([users, _rows("venue", dataset.venues.ids.series, vectors.venues, public)])
    with replacing(path) as draft:
        if suffix in _PARQUET:
            table.write_parquet(draft)
        else:
            _write_word2vec(table, draft)


def _vectors(model: Fitted) -> Vectors:
    if (vectors := model.method.vectors(model.state)) is None:
        raise InputError(f"The method {model.method.name} learns no vectors. Fit one that does, such as sgwalk.")
    return vectors


def _visited(model: Fitted, user: Any) -> Indices:
    """The fitted venues where the user has been. A private one is among them only if they had been at the fit."""
    venues = NO_VENUES if user is None else model.live.known_of(id_text(user)).venues
    return venues[venues < model.dataset.venue_count]


def _rows(kind: str, ids: pl.Series, vectors: Scores, shown: Mask) -> pl.DataFrame:
    table = pl.DataFrame({"id": ids, "vector": vectors}).filter(shown & ~np.isnan(vectors[:, 0]))
    return table.select(pl.lit(kind).alias("kind"), "id", "vector").sort("id")


def _write_word2vec(table: pl.DataFrame, path: Path) -> None:
    """Spaces and lines divide this format, so ids are percent-encoded."""
    words = pl.Series([f"{kind}:{quote(name, safe='')}" for kind, name in table.select("kind", "id").iter_rows()])
    numbers = table["vector"].arr.to_struct().struct.unnest()
    with path.open("wb") as file:
        file.write(f"{numbers.height} {numbers.width}\n".encode())
        file.flush()
        numbers.insert_column(0, words).write_csv(file, include_header=False, separator=" ", quote_style="never")
