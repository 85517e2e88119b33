import weakref

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import placewalk
from placewalk import InputError
from placewalk.live.events import digest
from placewalk.regions import router

from support.serving import command
from support.world import TOWNS, near


@pytest.fixture
def world(folder):
    return placewalk.open_model(folder, open_regions=1)


def towns_in(places):
    return {place.venue[0] for place in places}


def live_in(world, town, user=None):
    return world.router.model_for(user, near(town)).live


def home_in(world, town):
    """Returns a private venue that has one visitor, and that visitor."""
    data = live_in(world, town).dataset
    [venue, *_] = (data.venues.private & (data.venues.visitor_counts == 1)).nonzero()[0]
    return data.venues.ids[venue], data.user_ids[data.visitors.row(venue)[0]]


def test_a_query_goes_by_its_position_or_else_its_venues_or_else_its_person(world):
    assert world.router.open_regions == []
    first = world.recommend("c-u0001", near("b"))
    venue, (lat, lon) = first[0].venue, near("b")
    queries = [{"at": venue}, {"after": first.cursor}, {"among": [venue]}, {"bbox": (lat - 1, lon - 1, lat, lon)}]
    assert [towns_in(world.recommend("c-u0001", **query)) for query in queries] == [{"b"}] * 4
    assert towns_in(world.recommend("c-u0001", history=[venue])) == {"c"}
    assert [towns_in(world.recommend(history=[world.recommend(near=near(t))[0].venue])) for t in "ab"] == [{"a"}, {"b"}]
    assert world.venue(venue).venue == venue
    assert world.similar(venue)["venue"].str.starts_with("b-").all()
    assert towns_in(world.itinerary(at=venue, stops=2)) == {"b"}
    assert len(world.router.open_regions) == 1


def test_a_strangers_home_steers_nothing(world):
    for town in TOWNS:
        home, visitor = home_in(world, town)
        assert world.recommend(history=[home]) == world.recommend(history=["nowhere"])
        assert world.venue(home, visitor).venue == home
        for question in (world.venue, lambda venue: world.recommend(at=venue)):
            with pytest.raises(InputError, match="There is no venue"):
                question(home)


def test_a_traveller_who_has_never_been_there_is_no_newcomer(world):
    places = world.recommend("c-u0001", near("a"), companions=["c-u0002"])
    assert not places.unknown_user
    assert len(live_in(world, "a").checkins_of("c-u0001").venue) > 3
    assert "own_kind" in {place.reason_code for place in world.recommend("c-u0001", near("a"), k=50)}
    assert world.recommend("nobody", near("a")).unknown_user


def test_a_region_is_freed_when_another_opens_or_after_many_visitors(world, monkeypatch):
    monkeypatch.setattr(router, "_MOST_VISITORS", 1)
    for users, town in ((["a-u0001"], "b"), (["c-u0001", "c-u0002"], "a")):
        for user in users:
            world.recommend(user, near("a"))
        data = weakref.ref(world.router._open[0].model.dataset)
        assert not world.recommend(users[0], near(town)).unknown_user
        assert data() is None


def test_a_closed_region_that_is_still_in_use_is_not_opened_a_second_time(world):
    models = [world.router.model_for(None, near(town)) for town in "abab"]
    assert len(set(map(id, models))) == 2


def test_a_batch_keeps_its_order_and_names_a_bad_row(world, tmp_path):
    towns = "cabac"
    queries = pl.DataFrame([(f"{t}-u0001", *near(t)) for t in towns], ["user", "lat", "lon"], orient="row")
    queries = pl.concat([queries, pl.DataFrame({"user": ["b-u0002"]})], how="diagonal")
    found = world.recommend_many(queries, k=3)
    expected = [world.recommend(user, lat and (lat, lon), k=3) for user, lat, lon in queries.rows()]
    assert found["venue"].to_list() == [place.venue for places in expected for place in places]
    assert world.recommend_to_file(queries, tmp_path / "out.parquet", k=3) == 18
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), found)
    assert world.recommend_to_file(queries.clear(), tmp_path / "none.csv") == 0
    with pytest.raises(InputError, match=r"Query 6 \(counting"):
        world.recommend_many(pl.concat([queries, pl.DataFrame({"at": ["nowhere"]})], how="diagonal"))


def test_a_check_in_goes_to_its_venues_region_alone_and_outlives_its_closing(world):
    venues = {town: world.recommend(near=near(town))[0].venue for town in "ab"}
    world.add_venue("loaf", near("c"), category="Bakery")
    rows = [{"user": "new", "venue": venue, "id": venue} for venue in (*venues.values(), "loaf")]
    with pytest.raises(InputError, match=r"Check-in 3 \(counting"):
        world.check_in_many([*rows, {"user": "new", "venue": "loaf", "time": "soon"}])
    assert world.check_in_many([*rows, rows[0]]) == (3, 1, [])
    for town, venue in (venues | {"c": "loaf"}).items():
        assert [place.venue for place in world.recommend("new", near(town), visited="only")] == [venue]
        assert len(live_in(world, town).recorded.rows) == 1
    assert world.remove_check_in("new", id=venues["a"])
    assert not world.recommend("new", near("a"), visited="only")
    with pytest.raises(InputError, match="another region"):
        world.add_venue(venues["a"], near("b"))


def test_friendships_reach_regions_that_are_not_open(world):
    world.add_friendship("a-u0001", "b-u0001")
    world.remove_friendship("c-u0001", "c-u0002")
    for town in TOWNS:
        assert live_in(world, town).are_friends("a-u0001", "b-u0001")
        assert not live_in(world, town, "c-u0001").are_friends("c-u0001", "c-u0002")


def test_a_venue_that_turns_out_to_be_sensitive_is_so_wherever_it_was_carried(world):
    catalogue = live_in(world, "b").catalogue
    venue, *_, lat, lon = catalogue.listing(int(catalogue.fitted.ids.series.str.starts_with("a-").arg_max()))
    world.add_venue(venue, (lat, lon), sensitive=True)
    catalogue = live_in(world, "b").catalogue
    assert catalogue.details(catalogue.find(venue))["sensitive"]
    assert not world.recommend(near=near("b"), among=[venue])


def test_a_refit_keeps_the_writes_and_holds_no_erased_person(world, folder):
    home, owner = home_in(world, "c")
    erased = ["a-u0010", owner]
    venue = world.recommend(near=near("a"))[0].venue
    world.check_in("b-u0001", venue)
    for user in erased:
        assert not world.recommend(user, near("b")).unknown_user
        world.erase_user(user)
        assert all(world.recommend(user, near(town)).unknown_user for town in TOWNS)
    world.save(folder)
    with pytest.raises(InputError, match="Open it again"):
        world.recommend(near=near("a"))

    files = [path for path in folder.rglob("*") if path.is_file()]
    texts = [pl.read_parquet(f).write_csv().encode() if f.suffix == ".parquet" else f.read_bytes() for f in files]
    assert any(b"a-u0011" in text for text in texts)
    assert not [name for name in (*erased, home) for text in texts if name.encode() in text]
    world = placewalk.open_model(folder)
    assert not {*map(digest, erased)} & {*world.router.index.people.keys.tolist()}
    assert len(live_in(world, "a").checkins_of("b-u0001").venue) > 3
    assert [place.venue for place in world.recommend("b-u0001", near("a"), visited="only")] == [venue]
    elsewhere = live_in(world, "c", "b-u0001")
    assert elsewhere.catalogue.find(venue) in elsewhere.checkins_of("b-u0001").venue


def test_commands_take_a_folder_or_say_that_they_cannot(fitted, capsys):
    position = "{},{}".format(*near("c"))
    assert command("recommend", fitted, "--near", position, "--format", "csv") == 0
    assert "c-v" in capsys.readouterr().out
    assert [command(name, fitted, "--near", position) for name in ("categories", "trending", "locals")] == [0, 0, 0]
    assert command("inspect", fitted) == 0
    assert command("trust", fitted) == 2
    assert "needs a single model" in capsys.readouterr().err
