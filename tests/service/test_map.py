"""The web pages in a real browser. The tests share one service, so each one that writes has a user of its own."""

import re
import shutil
from contextlib import closing
from itertools import combinations
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx
import pytest
from playwright.sync_api import expect

import placewalk
from placewalk.service.quality.experiment import Experiment

from support import tiles
from support.browser import MARKUP, TRADES, launched, town
from support.serving import Relay, listed, serving, visits
from support.tables import HERE

pytestmark = pytest.mark.slow
expect.set_options(timeout=20_000)

OPENSTREETMAP = "https://tile.openstreetmap.org"
PHONE = {"viewport": {"width": 360, "height": 740}}
EVENING = "2024-05-03T19:00"
NEAREST = ["Golden Bowl", "Dog Park", MARKUP, "Cellar", *(f"Café {number}" for number in range(6))]


@pytest.fixture(scope="module")
def browser(chromium):
    with launched(chromium) as browser:
        yield browser


@pytest.fixture(scope="module")
def town_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("town") / "town.placewalk"
    placewalk.fit(town(), "nearest").save(path)
    return path


@pytest.fixture
def own_file(town_file, tmp_path):
    return shutil.copy(town_file, tmp_path / town_file.name)


@pytest.fixture(scope="module")
def service(town_file, tmp_path_factory):
    path = shutil.copy(town_file, tmp_path_factory.mktemp("served") / town_file.name)
    with serving(path, compare=["nearby"], policy={"experiment": Experiment.parse(["plain=nearby:25%"])}) as client:
        yield client


@pytest.fixture
def relay(service):
    """Another address for the service, which can be cut off."""
    with closing(Relay("127.0.0.1", service.base_url.port)) as relay:
        relay.url = f"http://127.0.0.1:{relay.port}"
        yield relay


@pytest.fixture
def visit(browser, service):
    """Opens a page in Tokyo. It must raise no error, and ask for nothing but what `page.allowed` lists."""
    pages = []

    def open_page(base=service.base_url, path="", context=None, **state):
        page = browser.new_page(timezone_id="Asia/Tokyo", reduced_motion="reduce", **context or {})
        page.errors, page.requests, page.allowed = [], [], [f"{base}/", "data:", "blob:"]
        page.on("pageerror", lambda error: page.errors.append(error))
        page.on("console", lambda message: "Content Security" in message.text and page.errors.append(message.text))
        page.on("request", lambda request: page.requests.append(request))
        pages.append(page)
        page.clock.install()
        start = {"lat": HERE[0], "lon": HERE[1], "radius": 1000, "time": EVENING}
        page.goto(f"{base}/{path or '#' + urlencode(start | state)}")
        return page

    yield open_page
    for page in pages:
        page.close()
        assert not page.errors
        assert not [request.url for request in page.requests if not request.url.startswith(tuple(page.allowed))]


def names(page, side="first"):
    return page.locator(f"[aria-busy=false] .list.{side} h3")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def state_of(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.evaluate("location.href")).fragment).items()}


def overlap(one, other):
    sides = (("x", "width"), ("y", "height"))
    return all(one[at] < other[at] + other[size] and other[at] < one[at] + one[size] for at, size in sides)


class TestScreens:
    def test_a_place_says_where_it_is_and_until_when_on_the_citys_clocks(self, visit):
        page = visit(user="u00")
        expect(names(page)).to_have_text(NEAREST)
        expect(page.locator("#when")).to_have_text("Fri 3 May 2024, 19:00 · New York time")
        expect(page.locator(".place").first).to_contain_text("Open until 23:00")
        link = page.get_by_role("link", name="open Golden Bowl")
        expect(link).to_have_text("40.74254, -73.98900")
        expect(link).to_have_attribute("href", re.compile(r"openstreetmap.org/\?mlat=40.7425\d*&mlon=-73.989#"))
        page.locator(".pin button").nth(2).hover()
        expect(page.locator(".leaflet-tooltip b")).to_have_text(MARKUP)
        assert page.locator("body script, img[src=x]").count() == 0

        page.get_by_label("Open then").check()
        expect(names(page)).to_have_text(["Golden Bowl", "Cellar"])
        button(page, "Options").click()
        page.get_by_label("Time").fill("2024-05-03T23:30")
        expect(names(page)).to_have_text(["Cellar"])

    def test_search_more_and_similar_places(self, visit):
        page = visit(user="u00")
        button(page, "More places").click()
        expect(names(page)).to_have_text([*NEAREST, *(f"Café {number}" for number in range(6, 16))])
        expect(page.locator(".pin")).to_have_count(20)
        page.get_by_label("Search").press_sequentially("cell")
        expect(names(page)).to_have_text(["Cellar"])
        expect(button(page, "More places")).to_be_hidden()
        button(page, "Places like Cellar").click()
        expect(page.locator(".list h2")).to_have_text("Places like Cellar")
        expect(names(page).first).to_have_text("Corner Bar")
        page.go_back()
        expect(names(page)).to_have_text(["Cellar"])

    def test_trending_itineraries_and_friends(self, visit):
        page = visit(user="u00", time="2024-05-04T10:00")
        page.get_by_label("Trending").check()
        button(page, "Find an earlier busy time").click()
        expect(names(page)).to_have_text(["Corner Bar"])
        expect(page.locator(".reason")).to_contain_text("16 people in three hours")

        page.get_by_label("Itinerary").check()
        page.get_by_label("Stops").select_option("food,bar")
        expect(names(page)).to_have_text(["Golden Bowl", "Cellar"])
        expect(page.locator(".stay").first).to_have_text(re.compile(r"19:0\d–\d\d:\d\d"))
        expect(page.locator(".pin .time")).to_have_text([text[:5] for text in page.locator(".stay").all_inner_texts()])
        expect(page.locator("path.route")).to_be_visible()
        with page.expect_request("**/itineraries") as asked:
            page.get_by_label("Go with a friend").select_option("u02")
        assert asked.value.post_data_json["companions"] == ["u02"]
        page.get_by_label("Stops").select_option("bar,bar,bar")
        expect(page.locator(".notice")).to_contain_text("no such itinerary")
        page.get_by_label("For you").check()
        expect(page.locator(".list h2")).to_have_text("For all of you")
        button(page, "Go without u02").click()
        expect(page.locator(".list h2")).to_have_text("Near here")

    def test_a_comparison_marks_shared_places_and_its_pins_name_both_methods(self, visit):
        page = visit(versus="nearby", radius=450)
        expect(page.locator(".list h2")).to_have_text(["nearest", "nearby"])
        first, second = (names(page, side).all_inner_texts() for side in ("first", "second"))
        shared = [name for name in first if name in second]
        assert 0 < len(shared) < 10
        expect(page.locator(".list.first .place:has(.both) h3")).to_have_text(shared)
        expect(page.locator(".pin")).to_have_count(20 - len(shared))
        ranks = f"number {first.index(shared[0]) + 1} in nearest, number {second.index(shared[0]) + 1} in nearby"
        button(page, f"{shared[0]}: {ranks}").click()
        expect(page.locator(".place:focus h3")).to_have_text(shared[0])
        in_tab_order = page.locator(".place button, .pin button").evaluate_all(
            "all => all.map(b => !!b.closest('.pin'))"
        )
        assert in_tab_order == sorted(in_tab_order)

    def test_the_category_menu_is_whole(self, visit):
        page = visit()
        expect(page.locator("[name=category] option", has_text="Trade")).to_have_count(TRADES)
        page.get_by_label("Category").select_option("nightlife")
        expect(names(page)).to_have_text(["Cellar", "Corner Bar"])


class TestWrites:
    def test_a_check_in_by_keyboard_changes_the_list_and_can_be_undone(self, visit, service):
        page = visit(user="u03")
        button(page, "Check in at Golden Bowl").press("Enter")
        expect(names(page).first).to_have_text("Dog Park")
        expect(button(page, "Check in at Dog Park")).to_be_focused()
        expect(page.locator("#person")).to_have_text("14 check-ins, 14 venues, 0 friends")
        assert visits(service, "u03")["ramen"] == 1
        button(page, "Undo").click()
        expect(names(page)).to_have_text(NEAREST)
        assert "ramen" not in visits(service, "u03")

    def test_a_double_click_is_one_write_even_if_the_list_has_moved_on(self, visit, service):
        page = visit(user="u04")
        box = button(page, "Check in at Golden Bowl").bounding_box()
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
        page.mouse.dblclick(box["x"] + 9, box["y"] + 9)
        expect(names(page).first).to_have_text("Dog Park")
        page.clock.run_for(400)
        button(page, "Check in at Dog Park").click(force=True)
        page.clock.resume()
        expect(button(page, "Undo")).to_be_enabled()
        assert sum(request.url.endswith("/checkins") for request in page.requests) == 1
        assert sum(visits(service, "u04").values()) == 14

    def test_a_retry_after_a_lost_answer_counts_once(self, visit, service):
        page = visit(user="u05")
        page.route("**/v1/checkins", lambda route: (route.fetch(), route.abort()), times=2)
        for name in ("Check in at Golden Bowl", "Check in at Golden Bowl", "Try again"):
            button(page, name).click()
        expect(page.locator("#toast")).to_contain_text("Checked in at Golden Bowl.")
        assert sum(request.url.endswith("/checkins") for request in page.requests) == 3
        assert visits(service, "u05")["ramen"] == 1

    @pytest.mark.parametrize("user", ["u06", ""])
    def test_saving_dismissing_and_taking_both_back(self, visit, service, user):
        page = visit(user=user)
        button(page, "Save Cellar").click()
        button(page, "Dismiss Golden Bowl").click()
        expect(page.locator("#toast")).to_contain_text("Dismissed Golden Bowl.")
        expect(names(page).filter(has_text="Golden Bowl")).to_have_count(0)
        assert listed(service, user=user, lat=HERE[0], lon=HERE[1], open="any").count("ramen") == (not user)
        page.reload()
        page.get_by_label("Saved", exact=True).check()
        expect(names(page)).to_have_text(["Cellar"])
        expect(names(page, "second")).to_have_text(["Golden Bowl"])
        button(page, "Restore Golden Bowl").click()
        button(page, "Save Cellar").click()
        expect(page.locator("#lists")).to_contain_text("Nothing is saved yet")
        expect(page.locator(".place")).to_have_count(0)

    def test_an_unknown_id_is_created_only_after_asking(self, visit, service):
        page = visit()
        box = page.get_by_label("Person", exact=True)
        box.fill(" u07 ")
        expect(page.locator("#users option")).to_have_attribute("value", "u07")
        box.press("Enter")
        expect(page.locator("#person")).to_contain_text("13 check-ins")
        box.fill("u")
        box.press("Enter")
        for answer, count in (("Cancel", 0), ("Create the user", 1)):
            button(page, "Check in at Golden Bowl").click()
            button(page, answer).click()
            expect(button(page, "Check in at Cellar")).to_be_enabled()
            assert len(visits(service, "u")) == count


class TestFailures:
    def test_a_stopped_service_is_reported_on_a_phone_and_the_page_recovers(self, visit, relay):
        page = visit(relay.url, context=PHONE)
        expect(names(page)).to_have_count(10)
        relay.cut()
        button(page, "Check in at Café 5").click()
        expect(page.get_by_role("alert")).to_contain_text("The service cannot be reached.")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page.locator("#toast > *, .place, .pin")).to_have_count(0)
        relay.mend()
        expect(names(page).last).to_have_text("Café 6")

    def test_a_hung_service_never_leaves_one_persons_list_under_anothers_name(self, visit):
        page = visit(user="u00")
        expect(names(page)).to_have_count(10)
        held = []
        page.route("**/v1/recommendations", lambda route: held.append(route))
        page.get_by_label("Person", exact=True).fill("u01")
        with page.expect_request("**/v1/recommendations"):
            page.keyboard.press("Enter")
        assert page.locator(".place, .pin").count() == 0
        expect(page.locator("#lists")).to_contain_text("Waiting")
        page.clock.fast_forward(8000)
        expect(page.get_by_role("alert")).to_contain_text("taking too long")
        expect(page.locator("#person")).to_be_empty()
        expect(button(page, "Try again")).to_be_visible()
        page.unroute("**/v1/recommendations")
        expect(page.locator("#person")).to_have_text("13 check-ins, 13 venues, 1 friend")

    def test_a_refused_key_is_called_so_and_any_script_will_do(self, visit, own_file):
        own_file.with_name("town.pmtiles").write_bytes(tiles.archive(tiles.street_image(), tiles.PNG, "<b>Us</b>"))
        with serving(own_file, api_key="сезам", tiles=str(own_file.with_name("town.pmtiles"))) as client:
            page = visit(client.base_url)
            page.get_by_label("API key").fill("合言葉")
            page.keyboard.press("Enter")
            expect(page.get_by_role("dialog")).to_contain_text("refused that key")
            page.keyboard.press("Escape")
            button(page, "Try again").click()
            page.get_by_label("API key").fill("сезам")
            page.keyboard.press("Enter")
            expect(names(page)).to_have_text(NEAREST)
            page.wait_for_function("() => document.querySelector('img.leaflet-tile')?.naturalWidth === 256")
            expect(page.locator(".leaflet-control-attribution")).to_have_text("Us")
            page.close()

    def test_a_link_with_what_the_service_lacks_still_opens(self, visit):
        page = visit(method="oracle", versus="sage", surprise=-3, tab="?", view="x", companions="stranger")
        expect(page.locator("#toast")).to_contain_text("no method “oracle”")
        expect(names(page)).to_have_text(NEAREST)
        page.goto(f"{page.url}&category=submarine")
        expect(page.locator("#toast")).to_contain_text("No place has the category “submarine”")
        expect(names(page)).to_have_text(NEAREST)
        page.goto(f"{page.url}&user={'x' * 5000}")
        expect(page.get_by_role("alert")).to_contain_text("cannot use one of these settings")
        button(page, "Reset the settings").click()
        expect(names(page)).to_have_count(10)


class TestTheMap:
    def test_a_double_click_only_zooms_and_back_and_reload_keep_the_view(self, visit):
        page = visit()
        expect(names(page)).to_have_count(10)
        before = state_of(page)
        page.locator("#map").dblclick(position={"x": 150, "y": 600})
        page.wait_for_function("view => !location.hash.includes(view)", arg=before["view"])
        page.clock.run_for(1000)
        zoomed = state_of(page)
        assert zoomed["lat"] == before["lat"]
        assert float(zoomed["view"].split("/")[0]) == float(before["view"].split("/")[0]) + 1
        page.reload()
        expect(names(page)).to_have_count(10)
        assert state_of(page) == zoomed

        page.locator("#map").click(position={"x": 150, "y": 600})
        expect(names(page).first).not_to_have_text("Golden Bowl")
        page.go_back()
        expect(names(page)).to_have_text(NEAREST)
        assert state_of(page) == zoomed

    def test_dragging_and_keys_change_the_circle(self, visit):
        centred = f"16/{HERE[0]}/{HERE[1]}"
        page = visit(user="u00", radius=412, view=centred, subgraph="true")
        expect(page.locator(".visit")).to_have_count(13)
        expect(page.locator(".ring.own")).to_have_count(2)  # the Corner Bar and the first shop
        here = page.locator(".here").bounding_box()
        page.locator(".handle").hover()
        page.mouse.down()
        page.mouse.move(here["x"] + 9 + 45, here["y"] + 9, steps=3)  # 45 pixels are 80 m.
        page.mouse.up()
        expect(names(page)).to_have_text(["Golden Bowl", "Dog Park"])
        page.evaluate("state => location.hash = state", urlencode(state_of(page) | {"lat": 40.7, "view": centred}))
        expect(page.locator(".notice")).to_contain_text("Nothing to suggest")
        page.locator("#map").press("Enter")
        expect(names(page)).to_have_text(["Golden Bowl", "Dog Park"])

    def test_on_a_phone_every_pin_is_in_sight_and_clear_of_the_controls(self, visit):
        page = visit(context=PHONE, user="u00", versus="nearby", visited="include")
        expect(names(page)).to_have_count(10)
        pins, controls = (
            [each.bounding_box() for each in page.locator(it).all()] for it in (".pin button", ".leaflet-control")
        )
        frame = page.locator("#map").bounding_box()
        assert len(pins) > 10
        for pin in pins:
            assert 0 <= pin["x"] <= frame["width"] - pin["width"]
            assert 0 <= pin["y"] - frame["y"] <= frame["height"] - pin["height"]
            assert not any(overlap(pin, control) for control in controls if control)
        assert not any(overlap(*pair) for pair in combinations(pins, 2))
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    def test_openstreetmap_is_asked_only_after_a_click_which_is_remembered(self, visit):
        with tiles.tile_server() as stand_in, httpx.Client(base_url=stand_in, trust_env=False) as client:
            page, referrers = visit(), []

            def from_stand_in(route):
                referrers.append(route.request.headers["referer"])
                route.fulfill(body=client.get(urlsplit(route.request.url).path).content, content_type="image/png")

            page.route(f"{OPENSTREETMAP}/**", from_stand_in)
            expect(names(page)).to_have_count(10)
            assert not any(OPENSTREETMAP in request.url for request in page.requests)
            page.allowed.append(OPENSTREETMAP)
            page.get_by_role("button", name="Show streets tile.openstreetmap.org will see").click()
            page.reload()
            expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
            expect(page.get_by_role("link", name="© OpenStreetMap contributors")).to_be_visible()
            assert set(referrers) == {page.allowed[0]}
            button(page, "Hide streets").click()
            page.reload()
            expect(page.get_by_role("button", name="Show streets")).to_be_visible()
            page.unroute_all(behavior="ignoreErrors")

    def test_tiles_come_from_where_the_operator_says(self, visit, own_file):
        with (
            tiles.tile_server() as stand_in,
            serving(own_file, tiles=stand_in + "/{z}/{x}/{y}.png", tiles_credit=MARKUP) as client,
        ):
            page = visit(client.base_url)
            page.allowed.append(stand_in)
            expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
            expect(page.locator(".leaflet-control-attribution")).to_have_text(MARKUP)
            page.close()

    def test_a_vector_file_is_drawn_in_the_systems_theme(self, visit, own_file):
        own_file.with_name("sea.pmtiles").write_bytes(tiles.archive(tiles.water_tile(), tiles.VECTOR, ""))
        has_colour = """test => [...document.querySelectorAll('canvas.leaflet-tile-loaded')].some(tile => {
            const [red, , blue, opacity] = tile.getContext('2d').getImageData(99, 99, 1, 1).data;
            return opacity && (test === 'pale blue' ? blue > red + 50 : blue < 80);
        })"""
        with serving(own_file, tiles=str(own_file.with_name("sea.pmtiles"))) as client:
            page = visit(client.base_url)
            page.wait_for_function(has_colour, arg="pale blue")
            expect(page.locator("body")).to_have_css("background-color", "rgb(255, 254, 251)")
            page.emulate_media(color_scheme="dark")
            page.wait_for_function(has_colour, arg="dark")
            expect(page.locator("body")).to_have_css("background-color", "rgb(25, 29, 36)")
            page.close()


class TestOtherPages:
    def test_the_status_page_shows_the_model_and_then_an_outage(self, visit, service, relay):
        listed(service, user="u08")
        page = visit(relay.url, "status")
        expect(page.locator("#model")).to_contain_text(service.get("/v1/model").json()["id"])
        expect(page.locator("#quality")).to_contain_text("Led to a check-in")
        expect(page.locator("#experiments tr").last).to_contain_text("plaintoo early to tell25.0%")
        relay.cut()
        page.clock.fast_forward(10_000)
        expect(page.locator("#model > div")).to_have_text(re.compile("^The service cannot be reached"))
        relay.mend()
        page.clock.fast_forward(10_000)
        expect(page.locator("#model")).to_contain_text("Freshness")

    def test_the_reference_shows_every_route_and_can_call_one(self, visit, service):
        routes = [route for route, verbs in service.get("/openapi.json").json()["paths"].items() for _ in verbs]
        page = visit(path="docs")
        expect(page.locator(".opblock")).to_have_count(len(routes))
        page.locator(".opblock-summary-path[data-path='/v1/recommendations']").first.click()
        button(page, "Try it out").click()
        button(page, "Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"places"')
