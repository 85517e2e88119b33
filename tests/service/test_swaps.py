"""The gate on swaps, the last good copy, and what a model file must be for the service to take it."""

import shutil
from datetime import UTC, datetime

import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset
from placewalk.service.refitting import refit_file
from placewalk.service.swaps import gate
from placewalk.service.swaps.last_good import last_good_path

from support.serving import command, eventually, listed, metric, serving, take_up, visits


@pytest.fixture
def town(city, tmp_path):
    placewalk.fit(city, "nearby").save(path := tmp_path / "town.placewalk")
    return path


def changed(dataset, **changes):
    tables = dataset.tables()
    tables = tables._replace(**{name: change(getattr(tables, name)) for name, change in changes.items()})
    return build_dataset(tables.checkins, tables.friends, tables.venues)


def truncated(dataset):
    return placewalk.fit(changed(dataset, checkins=lambda rows: rows.head(50)), "nearby")


def refusal(client):
    return (client.get("/v1/model").json()["refused"] or {}).get("reason")


def moved(table):
    return table.with_columns(pl.col("lat") + 1)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"checkins": lambda rows: rows.sample(fraction=0.5, seed=0)}, "check-ins."),
        ({"checkins": lambda rows: rows.with_columns(pl.col("user") + ".0")}, "users."),
        ({"friends": pl.DataFrame.clear}, "friendships."),
        ({"checkins": moved, "venues": moved}, "are empty"),
        ({"venues": lambda rows: rows.with_columns(closed=True)}, "are empty"),
        ({"checkins": lambda rows: rows.sample(fraction=0.85, seed=0)}, None),
        ({"checkins": lambda rows: pl.concat([rows, rows.with_columns(pl.col("user") + "b")])}, None),
    ],
)
def test_the_gate_names_what_is_broken_and_passes_ordinary_change(city, changes, problem):
    old, new = (placewalk.fit(dataset, "nearby") for dataset in (city, changed(city, **changes)))
    found = gate.problems_of(gate.compare(new, old))
    assert (problem in found) if problem else (found is None)


def test_a_rise_in_fallback_lists_fails_unless_the_method_changed(city):
    class Choosy(placewalk.Method):
        answers: bool = True

        def score_query(self, state, query):
            return query.venues * 1.0 if self.answers else None

    mute = placewalk.fit(city, Choosy(answers=False))
    assert "from the fallback" in gate.problems_of(gate.compare(mute, placewalk.fit(city, Choosy())))
    assert gate.problems_of(gate.compare(mute, placewalk.fit(city, "nearby"))) is None


@pytest.mark.slow
def test_a_broken_export_is_refused_until_it_is_accepted(city, town, caplog):
    with serving(town) as client:
        good = client.get("/v1/model").json()["id"]
        truncated(city).save(town)
        eventually(lambda: metric(client, "model_files_refused_total") == 1)
        assert "It has 50 of the old model's" in refusal(client)
        assert metric(client, "model_refused") == 1
        assert any(str(getattr(record, "fields", {}).get("cause")) == refusal(client) for record in caplog.records)
    with serving(town) as client:
        assert client.get("/v1/recommendations").json()["model"] == good
        assert "placewalk accept" in refusal(client)
        assert command("accept", town) == 0
        eventually(lambda: client.get("/v1/model").json()["checkins"] == 50)
        assert (refusal(client), metric(client, "model_refused")) == (None, 0)


def test_a_restart_goes_back_from_a_damaged_file_or_a_damaged_copy(path):
    with serving(path):
        whole = path.read_bytes()
    for damaged in (path, last_good_path(path)):
        path.write_bytes(whole)
        damaged.write_bytes(whole[:100])
        with serving(path) as client:
            assert listed(client)
            assert bool(refusal(client)) == (damaged == path)


def test_where_no_copy_can_be_written_the_gate_still_guards_the_running_model(city, town, caplog):
    last_good_path(town).mkdir()
    with serving(town) as client:
        assert "No last good copy was kept" in caplog.text
        truncated(city).save(town)
        eventually(lambda: refusal(client))
        assert client.get("/v1/model").json()["checkins"] == city.checkin_count


def test_with_no_gate_anything_sound_is_taken(city, town):
    with serving(town, policy={"gate": False}) as client:
        take_up(client, lambda: truncated(city).save(town))


@pytest.mark.slow
def test_a_mass_erasure_passes_and_leaves_no_file(city, town, capsys):
    erased = city.user_ids.series.head(120)
    with serving(town) as client:
        old = shutil.copy(town, town.with_stem("old"))
        for user in erased:
            client.delete(f"/v1/users/{user}")
        take_up(client, lambda: refit_file(town, town))
    assert command("check", town, "--against", old) == 0
    assert not set(erased) & set(placewalk.open_model(last_good_path(town), database=False).dataset.user_ids.series)


@pytest.mark.parametrize("is_file_broken", [False, True])
def test_a_refit_takes_an_erased_person_out_of_the_last_good_copy_with_no_service_running(city, town, is_file_broken):
    user = city.user_ids[0]
    with serving(town) as client:
        client.delete(f"/v1/users/{user}")
    if is_file_broken:
        truncated(city).save(town)
    refit_file(town, town)
    kept = placewalk.open_model(last_good_path(town), database=False).dataset
    assert (kept.user_ids.find(user), kept.user_count) == (-1, city.user_count - 1)


def test_check_fails_a_broken_file(city, town, capsys):
    truncated(city).save(new := town.with_stem("new"))
    assert command("check", new, "--against", town) == 1
    assert "It has 50 of" in capsys.readouterr().err
    assert command("check", town, "--against", new) == 0


def test_a_model_without_privacy_is_refused_at_start_and_at_a_swap(path):
    exposed = placewalk.fit(placewalk.open_model(path).dataset, "nearby", privacy=False)
    exposed.save(other := path.with_stem("exposed"))
    with pytest.raises(placewalk.InputError, match="--allow-no-privacy"), serving(other):
        pass
    with serving(path, policy={"gate": False}) as client:
        exposed.save(path)
        eventually(lambda: refusal(client))
        assert "home" not in listed(client)
    assert command("accept", path) == 2
    with serving(path, policy={"allow_no_privacy": True}) as client:
        assert "home" in listed(client)


@pytest.mark.slow
def test_a_served_model_keeps_to_its_database(path, village, database, tmp_path):
    with serving(path, database) as client:
        client.delete("/v1/users/ann")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    copy = shutil.copy(path, elsewhere / path.name)
    shutil.copyfile(village, path)  # A nightly fit bears no mark, but the last good copy beside it does.
    for model in (path, copy):
        with (
            pytest.raises(placewalk.InputError, match="--start-afresh"),
            serving(model, str(tmp_path / "other.sqlite")),
        ):
            pass
    with pytest.raises(placewalk.InputError, match="--start-afresh"), serving(copy):
        pass
    with serving(copy, database) as client:
        assert visits(client, "ann") == {}
    with serving(copy, policy={"start_afresh": True}) as client:
        assert visits(client, "ann")
    with serving(copy) as client:
        assert refusal(client) is None


def test_a_refit_does_not_overwrite_a_file_that_landed_meanwhile(path, monkeypatch):
    with serving(path) as client:
        client.post("/v1/checkins", json={"user": "zoe", "venue": "a"})
    newer, refit = placewalk.fit(placewalk.open_model(path).dataset, "nearest"), placewalk.Model.refit

    def slow_refit(self, **options):
        newer.save(path)
        return refit(self, **options)

    monkeypatch.setattr(placewalk.Model, "refit", slow_refit)
    with pytest.raises(placewalk.InputError):
        refit_file(path, path)
    assert placewalk.open_model(path, database=False).method.name == "nearest"


def test_a_city_with_no_check_ins_is_served_and_refitted(city, tmp_path):
    venues = city.tables().venues
    placewalk.fit(build_dataset(None, None, venues), "nearby").save(path := tmp_path / "new.placewalk")
    with serving(path) as client:
        venue = listed(client)[0]
        client.post("/v1/checkins", json={"user": "zoe", "venue": venue, "time": datetime.now(UTC).isoformat()})
        take_up(client, lambda: refit_file(path, path))
        assert client.get("/v1/model").json()["checkins"] == 1
