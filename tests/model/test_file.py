import resource

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import placewalk
from placewalk import InputError
from placewalk.model import file

from support.tables import dataset_of, ids


@pytest.fixture(scope="module")
def model():
    return placewalk.fit(dataset_of({"ann": "a b", "bob": "b"}, [("ann", "bob")]), "tlorw", privacy=False, restart=0.2)


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("saved") / "model")
    return path


def test_opens_whole(model, saved):
    opened = placewalk.open_model(saved)
    assert opened.describe() == model.describe()
    assert all(a.equals(b) for a, b in zip(opened.dataset.tables(), model.dataset.tables(), strict=True))
    assert load_file(saved)["method.user_trust"].tolist() == model.state["user_trust"].tolist()


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_any_cut_or_flipped_bit_is_refused(saved, where, cut):
    content = bytearray(saved.read_bytes())
    place = int(where * len(content))
    content[place] ^= 1
    (damaged := saved.with_name("damaged")).write_bytes(content[:place] if cut else content)
    with pytest.raises(InputError, match=r"damaged|not a placewalk model|format version"):
        placewalk.open_model(damaged)


def test_a_missing_empty_or_foreign_file_is_named_as_such(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        placewalk.open_model(tmp_path / "missing")
    (tmp_path / "empty").touch()
    (tmp_path / "table").write_text("user,venue\nann,a\n")
    save_file({"weights": np.ones(3)}, tmp_path / "tensors")
    for name in ("empty", "table", "tensors"):
        with pytest.raises(InputError, match="not a placewalk model"):
            placewalk.open_model(tmp_path / name)


def test_a_newer_file_asks_for_an_upgrade(model, tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(file, "FORMAT_VERSION", file.FORMAT_VERSION + 1)
        model.save(tmp_path / "newer")
    with pytest.raises(InputError, match="upgrade placewalk"):
        placewalk.open_model(tmp_path / "newer")


def test_a_save_that_finds_no_room_says_so_and_leaves_the_old_file_whole(model, tmp_path):
    model.save(path := tmp_path / "model")
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
        with pytest.raises(InputError, match=r"Cannot write .*: File too large. Free some space"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_a_slow_refit_does_not_overwrite_a_newer_file(model, tmp_path):
    model.save(path := tmp_path / "model")
    opened = placewalk.open_model(path)
    opened.save(path, replacing_id=opened.id)
    (newer := placewalk.fit(dataset_of({"cat": "z"}), "popular")).save(path)
    opened.check_in("ann", "a")
    with pytest.raises(InputError, match="Another file has replaced"):
        opened.save(path, replacing_id=opened.id)
    assert (file.model_id(path), list(tmp_path.iterdir())) == (newer.id, [path])


def test_an_open_model_outlives_its_file_being_overwritten_in_place(model, tmp_path):
    model.save(path := tmp_path / "model")
    opened = placewalk.open_model(path)
    path.write_bytes(b"")
    assert opened.recommend("bob") == model.recommend("bob")


def test_an_open_model_outlives_the_replacement_of_its_file(model, tmp_path):
    model.save(path := tmp_path / "model")
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o640)
    opened = placewalk.open_model(path, mapped=True)
    placewalk.fit(dataset_of({"cat": "z"}), "popular").save(path)
    assert opened.recommend("bob") == model.recommend("bob")
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_users_own_method_opens_with_its_class(tmp_path):
    class Rarest(placewalk.Method):
        def score_query(self, state, query):
            return -state.dataset.venues.visitor_counts[query.venues]

    placewalk.fit(dataset_of({"ann": "a b", "bob": "a"}), Rarest, privacy=False).save(tmp_path / "model")
    with pytest.raises(InputError, match="your own method, rarest"):
        placewalk.open_model(tmp_path / "model")
    assert ids(placewalk.open_model(tmp_path / "model", Rarest).recommend()) == ["b", "a"]
