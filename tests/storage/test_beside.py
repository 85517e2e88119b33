"""A model file and the database beside it."""

import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import placewalk
from placewalk import InputError
from placewalk.live.events import Event
from placewalk.model.binding import bind, store_for
from placewalk.model.file import model_id
from placewalk.query.eligibility import CLOSED, PRIVATE
from placewalk.storage.rows import row_of
from placewalk.storage.schema import EVENTS

from support.tables import HERE
from support.writes import Replica, venue_row, village, visits

RELEASED = Path(__file__).parents[1] / "released" / "1"


def served(path, database=None, **settings):
    model = placewalk.open_model(path, database=False)
    store = store_for(path, database, **settings)
    bind(path, store, **settings)
    return Replica(model, store)


def flags(model, venue):
    return model.live.catalogue.flags[model.live.catalogue.find(venue)] & (PRIVATE | CLOSED)


@pytest.mark.parametrize("is_running", [True, False])
def test_open_model_honours_what_the_database_withdraws(path, is_running):
    with closing((replica := served(path)).store):
        replica.erase_user("ann")
        replica.remove_check_in("cat", "d")
        replica.add_venue("e", HERE, public=False)
        for venue in "ab":
            replica.close_venue(venue)
        replica.add_venue("b", HERE)
        if not is_running:
            replica.store.close()
        files = sorted(path.parent.iterdir())
        model = placewalk.open_model(path)
        assert sorted(path.parent.iterdir()) == files
    assert (visits(model, "ann"), visits(model, "cat"), model.live.catalogue.find("home")) == ({}, {"c": 1}, -1)
    assert [flags(model, venue) for venue in "abe"] == [CLOSED, 0, PRIVATE]
    model.save(copy := path.with_stem("copy"))
    assert venue_row(placewalk.open_model(copy, database=False), "home") is None


def test_open_model_reads_a_database_of_version_1_and_leaves_it_alone(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "released")
    model = placewalk.open_model(folder / "tlorw.placewalk")
    assert (visits(model, "u0002"), flags(model, "v0003")) == ({}, CLOSED)
    assert (folder / "tlorw.placewalk.sqlite").read_bytes() == (RELEASED / "tlorw.placewalk.sqlite").read_bytes()


@pytest.mark.slow
def test_open_model_needs_no_database_library(path):
    with closing((replica := served(path)).store):
        replica.erase_user("ann")
    program = "import sys; sys.modules['sqlalchemy'] = None; import placewalk\n"
    program += "assert list(placewalk.open_model(sys.argv[1]).live.erasures) == ['ann']"
    subprocess.run([sys.executable, "-c", program, path], check=True)


def test_a_database_that_cannot_be_understood_keeps_the_model_shut(path):
    with closing(served(path).store) as store, store.connection() as connection:
        connection.execute(EVENTS.insert(), [row_of(Event("teleport", 0.0), 1)])
        connection.commit()
    with pytest.raises(InputError, match="upgrade"):
        placewalk.open_model(path)
    Path(store.name).write_text("These are notes, and no database. " * 10)
    with pytest.raises(InputError, match="may hold erasures"):
        placewalk.open_model(path)


def test_a_served_model_and_its_copies_refuse_another_database(path, database, tmp_path):
    identity = model_id(path)
    with closing((replica := served(path, database)).store):
        replica.erase_user("ann")
    assert placewalk.open_model(path).id == identity
    (elsewhere := tmp_path / "elsewhere").mkdir()
    copy = shutil.copy(path, elsewhere / path.name)
    placewalk.open_model(path).refit().save(refitted := elsewhere / "refitted.placewalk")
    village().save(path)  # A nightly fit takes the file's place.
    for each in (path, copy, refitted):
        with pytest.raises(InputError, match="has been served with the database"):
            served(each, str(elsewhere / "other.sqlite") if each is path else None)
    assert sorted(elsewhere.iterdir()) == [copy, refitted]

    for _ in range(2):
        with closing((afresh := served(copy, afresh=not copy.with_suffix(".placewalk.sqlite").exists())).store):
            assert "home" in visits(afresh, "ann")
    with pytest.raises(InputError, match="has been served with the database"):
        served(copy, database)


def test_a_file_of_version_1_can_be_bound(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "released")
    with closing(served(folder / "tlorw.placewalk").store) as store:
        assert placewalk.open_model(folder / "tlorw.placewalk").binding.identity == store.identity


def test_a_new_name_for_a_model_cannot_shed_erasures(path):
    village().save(renamed := path.with_stem("tuesday"))
    with closing((replica := served(path)).store):
        replica.erase_user("ann")
    with pytest.raises(InputError, match=r"--database \S+city.placewalk.sqlite"):
        served(renamed)
