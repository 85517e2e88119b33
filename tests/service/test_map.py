from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support.serving import serving, visits
from support.tables import HERE

MARKUP = "<script>document.title='run'</script><img src=x>"
ANN = f"#user=ann&lat={HERE[0]}&lon={HERE[1]}&radius=1000"
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visiting(browser):
    """Opens a page, which must raise no error and ask for nothing but the service."""

    @contextmanager
    def visit(client, address="", **context):
        page, errors, requests = browser.new_page(**context), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"{client.base_url}/{address}")
        yield page
        page.close()
        assert not errors
        assert all(url.startswith((f"{client.base_url}/", "data:")) for url in requests)

    return visit


def names(page):
    return page.locator(".list.first h3")


def test_a_check_in_by_keyboard_changes_the_list(path, visiting):
    with serving(path) as client, visiting(client, ANN) as page:
        expect(names(page)).to_have_text(["Café c", "Café d", "Venue e"])
        expect(page.locator(".pin")).to_have_text(["1", "2", "3"])
        page.get_by_role("button", name="Check in at Café c").press("Enter")
        expect(names(page)).to_have_text(["Café d", "Venue e"])
        expect(page.get_by_role("button", name="Check in at Café d")).to_be_focused()
        expect(page.locator("#person")).to_have_text("5 check-ins, 4 venues, 1 friend")
        assert visits(client, "ann")["c"] == 1


def test_the_url_holds_the_state(reader, visiting):
    with visiting(reader, ANN) as page:
        expect(names(page)).to_have_count(3)
        page.get_by_role("button", name="Newcomer").click()
        page.get_by_role("button", name="Check in at Café a").click()
        page.get_by_label("Category").select_option("Cafe")
        page.get_by_label("Beside").select_option("nearest")
        page.get_by_label("Time").fill("2024-05-01T19:00")
        page.get_by_label("Subgraph").check()
        page.reload()
        expect(page.locator(".list h2")).to_have_text(["nearby", "nearest"])
        expect(page.locator(".list.second h3")).to_have_text(["Café b", "Café c", "Café d"])
        expect(page.get_by_label("Time")).to_have_value("2024-05-01T19:00")
        expect(page.get_by_label("Subgraph")).to_be_checked()
        page.get_by_label("Person", exact=True).fill("bo")
        expect(page.locator("#users option")).to_have_attribute("value", "bob")


def test_clicking_dragging_and_keys_move_the_circle(reader, visiting):
    with visiting(reader, ANN) as page:
        expect(names(page)).to_have_count(3)
        here = page.locator(".here").bounding_box()
        page.locator(".handle").hover()
        page.mouse.down()
        page.mouse.move(here["x"] + 9 + 80, here["y"] + 9, steps=3)
        page.mouse.up()
        expect(names(page)).to_have_text(["Café c"])
        page.locator("#map").click(position={"x": 200, "y": 650})
        expect(page.locator(".empty")).to_be_visible()
        page.locator("#map").press("Enter")
        expect(names(page)).to_have_text(["Café c"])


def test_markup_in_a_name_stays_text_on_a_phone_behind_a_key(path, visiting):
    with serving(path, api_key="sesame") as client:
        client.manager.add_venue(MARKUP, (HERE[0] - 0.004, HERE[1]), name=MARKUP, category=MARKUP)
        with visiting(client, ANN, viewport={"width": 360, "height": 740}) as page:
            page.get_by_label("API key").fill("sesame")
            page.keyboard.press("Enter")
            expect(names(page).last).to_have_text(MARKUP)
            page.locator(".pin").last.hover()
            expect(page.locator(".leaflet-tooltip b")).to_have_text(MARKUP)
            assert page.locator("body script, img[src=x]").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            assert "sesame" not in page.url


def test_a_bad_url_shows_the_services_message(reader, visiting):
    with visiting(reader, "#category=zoo") as page:
        expect(page.get_by_role("status")).to_contain_text("No venue has the category 'zoo'")


def test_the_api_page_shows_every_route(reader, visiting):
    routes = [route for route, methods in reader.get("/openapi.json").json()["paths"].items() for _ in methods]
    with visiting(reader, "docs") as page:
        expect(page.locator("summary code")).to_have_text(routes)
        expect(page.locator("details").first).to_contain_text("max_per_category")


def test_tiles_come_from_where_the_operator_says(path, reader, browser):
    with serving(path, tiles=f"{reader.base_url}/{{z}}/{{x}}/{{y}}.png", tiles_credit=MARKUP) as client:
        page = browser.new_page()
        page.route(
            "**/*.png",
            lambda route: route.fulfill(body="<svg xmlns='http://www.w3.org/2000/svg'/>", content_type="image/svg+xml"),
        )
        page.goto(f"{client.base_url}/{ANN}")
        expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
        expect(page.locator(".leaflet-control-attribution")).to_have_text(MARKUP)
        page.close()
