"""Exporting a method's vectors."""

from os import PathLike
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl

from placewalk.arrays import Mask, Scores
from placewalk.atomic import replacing
from placewalk.errors import InputError
from placewalk.methods.base import Vectors
from placewalk.methods.training_data import vectors_of
from placewalk.query.eligibility import CLOSED, PRIVATE, SENSITIVE
from placewalk.ranking.fitted import Fitted

_PARQUET, _WORD2VEC = (".parquet",), (".txt", ".vec")


def export_vectors(model: Fitted, path: str | PathLike[str]) -> None:
    """Writes Parquet (.parquet) or word2vec text (.txt, .vec), of ordinary, open venues and of users not erased."""
    if (suffix := Path(path).suffix.lower()) not in _PARQUET + _WORD2VEC:
        raise InputError(f"Cannot tell a format from {path}. End the name in .parquet, or .txt or .vec for word2vec.")
    vectors, dataset = _vectors(model), model.dataset
    public = model.live.catalogue.flags[: dataset.venue_count] & (PRIVATE | SENSITIVE | CLOSED) == 0
    users = _rows("user", dataset.user_ids.series, vectors.users, ~model.live.erased)
    table = pl.concat([users, _rows("venue", dataset.venues.ids.series, vectors.venues, public)])
    with replacing(path) as draft:
        if suffix in _PARQUET:
            table.write_parquet(draft)
        else:
            _write_word2vec(table, draft)


def _vectors(model: Fitted) -> Vectors:
    if (vectors := vectors_of(model.method, model.state)) is None:
        raise InputError(f"The method {model.method.name} learns no vectors. Fit one that does, such as sgwalk.")
    return vectors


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
