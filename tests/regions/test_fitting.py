import polars as pl
import pytest
from polars.testing import assert_frame_equal

import placewalk
from placewalk import InputError
from placewalk.methods.blend.method import Blend
from placewalk.regions import spool
from placewalk.regions.making import census, splitting

from support.serving import command
from support.world import TOWNS, near


def queries_of(checkins):
    return checkins.sample(60, seed=0).select("user", "lat", "lon")


def datasets_of(world):
    return [world.router.region(number).model.dataset for number in world.regions()["region"]]


def test_each_town_is_a_region_and_nothing_is_counted_twice(fitted, tables):
    world, whole = placewalk.open_model(fitted), placewalk.load(*tables)
    assert [world.router.layout.region_at(*near(town)) for town in TOWNS] == [0, 1, 2]
    counts = [world.describe()[name] for name in ("checkins", "users", "venues")]
    assert counts == [whole.checkin_count, whole.user_count, whole.venue_count + len(whole.cold_venues)]


def test_a_city_that_is_cut_gives_the_lists_of_one_model(tmp_path):
    city = placewalk.simulate_city(150, 200, 60)
    options = {"method": "nearest", "defaults": {"radius_m": 700}}
    world = placewalk.fit_regions(*city, out=tmp_path / "w", most_checkins=1500, margin_m=700, **options)
    assert len(world.regions()) > 2
    found, expected = (
        model.recommend_many(queries_of(city.checkins), k=200, fallback=False).select("query", "venue", "distance_m")
        for model in (world, placewalk.fit(placewalk.load(*city), **options))
    )
    assert_frame_equal(found, expected)


def test_parquet_in_parts_gives_the_same_lists_whatever_the_order_and_the_buffers(
    fitted, tables, tmp_path, monkeypatch
):
    for module, name in ((spool, "_BUFFER_ROWS"), (splitting, "_MOST_ROWS"), (census, "_MOST_ROWS")):
        monkeypatch.setattr(module, name, 3000)
    (parts := tmp_path / "checkins").mkdir()
    rows = pl.concat([tables[0], tables[0].head(5)]).sample(fraction=1, shuffle=True, seed=1).rename({"user": "who"})
    for number, part in enumerate(rows.iter_slices(4000)):
        part.write_parquet(parts / f"{number}.parquet")
    tables[1].write_csv(friends := tmp_path / "friends.csv")
    tables[2].write_csv(venues := tmp_path / "venues.csv")
    options = ("--friends", friends, "--venues", venues, "--column", "user=who", "--set", "lessons=0")
    assert command("fit", parts, *options, "--regions", "--region-checkins", 6000, "--out", tmp_path / "w") == 0
    queries = queries_of(tables[0]).with_columns(pl.col("user").reverse())
    assert_frame_equal(*(placewalk.open_model(each).recommend_many(queries) for each in (tmp_path / "w", fitted)))


def test_a_young_region_is_judged_by_the_worlds_standard(tables, tmp_path):
    lat, lon = near("c")
    fresh = [{"user": f"new{n % 3}", "venue": "flat", "lat": lat, "lon": lon + 30} for n in range(1500)]
    checkins = pl.concat([tables[0], pl.DataFrame(fresh)], how="diagonal")
    assert not placewalk.load(pl.DataFrame(fresh)).venues.private.any()
    world = placewalk.fit_regions(checkins, out=tmp_path / "w", most_checkins=4500, method="popular")
    assert world.regions()["checkins"][-1] == 1500
    whole = placewalk.load(checkins)
    for model in (world, world.save(tmp_path / "again") or placewalk.open_model(tmp_path / "again")):
        for part in datasets_of(model):
            assert whole.established[whole.user_ids.find_all(part.user_ids.series)][part.established].all()
            assert part.venues.private[whole.venues.private[whole.venues.ids.find_all(part.venues.ids.series)]].all()


def test_only_ordinary_venues_are_carried_and_no_list_holds_one(fitted, tables):
    world, whole = placewalk.open_model(fitted), placewalk.load(*tables).venues
    ids = datasets_of(world)[1].venues.ids.series
    carried = whole.ids.find_all(ids.filter(ids.str.starts_with("a-")))
    assert len(carried) > 20
    assert not (whole.private | whole.sensitive)[carried].any()
    places = world.recommend("a-u0010", near("b"), radius_m=4e7, k=1000, visited="include")
    assert {place.venue[0] for place in places} == {"b"}


def test_undated_visits_feedback_and_a_region_with_only_a_catalogue(tables, tmp_path):
    checkins, _, venues = tables
    checkins = checkins.filter(pl.col("venue").str.starts_with("a-")).select("user", "venue")
    checkins = checkins.group_by("user", "venue").len("count")
    feedback = pl.DataFrame({"user": ["a-u0001"], "venue": ["c-v0001"], "kind": ["dismiss"]})
    options = {"out": tmp_path / "w", "most_checkins": 900, "method": Blend(lessons=0)}
    world = placewalk.fit_regions(checkins, None, venues, feedback, **options)
    assert world.regions()["checkins"][-1] == 0
    for dismissed, count in (("exclude", 0), ("include", 1)):
        assert len(world.recommend("a-u0001", among=["c-v0001"], dismissed=dismissed)) == count
    world.check_in("a-u0001", "c-v0001")
    world.save(tmp_path / "again")
    assert placewalk.open_model(tmp_path / "again").regions()["checkins"][-1] == 1


def test_a_failure_leaves_the_earlier_folder_or_none(folder, tables, tmp_path):
    class Failing(placewalk.Method):
        def fit(self, dataset, context):
            if dataset.venues.lon.min() > -70:
                raise InputError("the last region")
            return {}

    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for out in (folder, tmp_path / "new"):
        with pytest.raises(InputError, match="the last region"):
            placewalk.fit_regions(*tables, out=out, most_checkins=6000, method=Failing)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"margin_m": 100}, "default radius"), ({"most_checkins": 0}, "from 1 up"), ({"city": "nyc"}, "no option city")],
)
def test_a_bad_option_is_refused(tables, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        placewalk.fit_regions(*tables, out=tmp_path / "w", **options)
    assert not list(tmp_path.iterdir())


def test_a_folder_of_other_things_is_neither_written_nor_opened(tables, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="other files"):
        placewalk.fit_regions(*tables, out=tmp_path)
    with pytest.raises(InputError, match="not one of regions"):
        placewalk.open_model(tmp_path)
