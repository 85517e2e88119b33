import pickle
from contextlib import contextmanager
from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import placewalk
from placewalk import InputError
from placewalk.data.dataset import INSTANT
from placewalk.data.loading.queries import queries_in_parts

from support.batches import queries_of, with_live_writes

K = 400  # makes parts of 50 queries


@pytest.fixture(scope="module")
def model(city):
    return placewalk.fit(city, "nearby")


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.parquet", pl.read_parquet),
        ("a.csv", partial(pl.read_csv, infer_schema_length=None, schema_overrides={"open_until": INSTANT})),
    ],
)
def test_the_file_holds_what_recommend_many_gives(model, city, tmp_path, name, read):
    queries, steps = queries_of(city, 230), []
    queries.write_csv(tmp_path / "queries.csv")

    @contextmanager
    def progress(label, total):
        steps.append(total)
        yield steps.append

    count = model.recommend_to_file(tmp_path / "queries.csv", tmp_path / name, k=K, reasons=True, progress=progress)
    expected = model.recommend_many(queries, k=K, reasons=True)
    assert_frame_equal(read(tmp_path / name), expected)
    assert (count, steps) == (len(expected), [230, 50, 50, 50, 50, 30])
    assert {path.name for path in tmp_path.iterdir()} == {"queries.csv", name}


def test_rows_are_numbered_across_the_parts_of_a_long_source(model, tmp_path):
    far_away = pl.DataFrame({"lat": [0] * 260_000, "lon": 0})
    pl.concat([far_away.cast(float), pl.DataFrame({"lat": 40.742, "lon": -73.989})]).write_parquet(tmp_path / "q")
    assert len(list(queries_in_parts(tmp_path / "q"))) > 1
    model.recommend_to_file(tmp_path / "q", tmp_path / "a.csv", k=2)
    assert pl.read_csv(tmp_path / "a.csv")["query"].to_list() == [260_000] * 2
    with pytest.raises(InputError, match="row 260000 has a latitude"):
        model.recommend_to_file(
            pl.concat([far_away, pl.DataFrame({"lat": 95, "lon": 0})], how="vertical_relaxed"), tmp_path / "a.csv"
        )


def test_a_bad_query_is_named_by_its_row_and_leaves_the_old_file(model, tmp_path):
    (out := tmp_path / "a.csv").write_text("old")
    with pytest.raises(InputError, match=r"Query 170 \(counting from 0\): There is no venue 'nowhere'"):
        model.recommend_to_file({"at": [None] * 170 + ["nowhere"]}, out, k=K)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_no_queries_give_a_table_with_no_rows(model, tmp_path):
    (tmp_path / "q.csv").write_text("user,lat,lon\n")
    assert model.recommend_to_file(tmp_path / "q.csv", tmp_path / "a.parquet") == 0
    assert pl.read_parquet_schema(tmp_path / "a.parquet") == model.recommend_many({"user": ["u0001"]}).schema


def test_the_queries_are_not_overwritten(model, tmp_path):
    (path := tmp_path / "q.csv").write_text("user\nu0001\n")
    with pytest.raises(InputError, match="would be overwritten"):
        model.recommend_to_file(path, path)


def test_a_pickled_model_keeps_its_live_writes(city):
    model, queries = placewalk.fit(city, "tlorw"), queries_of(city, 200)
    before = model.recommend_many(queries, k=K)
    after = with_live_writes(model).recommend_many(queries, k=K)
    assert not after.equals(before)
    assert "loaf" in after["venue"]
    assert_frame_equal(pickle.loads(pickle.dumps(model)).recommend_many(queries, k=K), after, check_exact=True)
