import re

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import placewalk
from placewalk.data.building import subset
from placewalk.evaluation.report.files import report
from placewalk.evaluation.report.tables import all_tables

AWKWARD = r"=<b>50%</b> & $\x$ | _y_"
A4_TEXT_PX = 680  # 210 mm less two margins of 15


@pytest.mark.parametrize("protocol", ["replay", "vicinity"])
def test_the_verdict_answers_what_was_asked_with_figures_from_the_tables(city, protocol):
    swept = {"method": "nearest", "label": "close", "radius_m": 50, "sweep": {"radius_m": [50, 500]}}
    found = placewalk.evaluate(city, ["nearby", swept], protocol=protocol, tasks="any")
    (verdict,) = found.verdict
    assert "nearby beats close: " in verdict
    assert "the rule " in verdict
    assert "at close [radius_m=500], which is higher than close" in verdict
    figure = re.compile(r"[+-]?\d+\.\d+")
    in_tables = figure.findall("".join(table.markdown() for table in all_tables(found)))
    assert set(figure.findall(verdict)) <= set(in_tables)


def test_a_few_users_get_no_winner(city):
    found = placewalk.evaluate(subset(city, city.checkins.user < 8), ["nearby", "favourites"], protocol="holdout")
    assert "There are too few users to tell nearby from favourites" in found.verdict[1]
    assert not re.search("is best|level|beats", " ".join(found.verdict))


@pytest.mark.slow
def test_the_page_holds_the_notes(city):
    found = placewalk.evaluate(
        city, {"method": "nearby", "label": "near", "radius_m": 50}, baselines=False, tasks="new"
    )
    page = report(found)
    assert all(words in page for words in ("Only near has figures", "have no list", "The privacy rule hides"))


@pytest.fixture(scope="module")
def crowded(city, tmp_path_factory):
    """A report of twelve methods, with awkward names and crowded sweeps."""
    methods = [
        {"method": "nearby", "label": AWKWARD, "sweep": {"own_weight": [0, 20, 40], "softening_m": [10, 100]}},
        {"method": "popular", "sweep": {"surprise": [0, 0.5, 1]}},
        {"method": "nearest", "sweep": {"radius_m": [1000.125 * step for step in range(1, 10)]}},
        *({"method": "nearby", "own_weight": weight, "softening_m": 1000} for weight in range(7)),
    ]
    folder = tmp_path_factory.mktemp("report")
    placewalk.evaluate(city, methods, protocol="vicinity", tasks="new", seeds=[0, 1], title=AWKWARD, out=folder)
    return folder


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, folder, width, **media):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.emulate_media(**media)
    page.goto((folder / "report.html").as_uri())
    return page


def smallest_chart_text_px(page):
    return page.evaluate(
        """Math.min(...[...document.querySelectorAll(".panels text")].map((text) =>
             parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b)))"""
    )


@pytest.mark.slow
class TestInABrowser:
    def test_it_opens_offline_and_text_stays_text(self, browser, crowded):
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((crowded / "report.html").as_uri())
        assert (len(requests), page.locator("b").count(), page.locator(".chart").count()) == (1, 0, 6)
        assert page.inner_text("h1") == page.inner_text(".legend li").strip() == AWKWARD
        assert r"50\%\textless{}/b\textgreater{} \& \$\textbackslash{}x\$" in (crowded / "tables.tex").read_text()
        assert r"\$\\x\$ \| \_y\_" in (crowded / "tables.md").read_text()
        assert pl.read_csv(crowded / "metrics.csv")["method"][0] == f"'{AWKWARD}"

    def test_a_phone_shows_legible_charts_and_keeps_the_names_of_a_scrolled_table(self, browser, crowded):
        page = opened(browser, crowded, 390)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert smallest_chart_text_px(page) >= 11
        table = page.locator(".table .scrolls").nth(2)
        before = table.locator("tbody th").first.bounding_box()["x"]
        assert table.evaluate("(box) => { box.scrollLeft = 1000; return box.scrollLeft; }") > 100
        assert table.locator("tbody th").first.bounding_box()["x"] == pytest.approx(before, abs=1)

    def test_a4_holds_every_column(self, browser, crowded):
        page = opened(browser, crowded, A4_TEXT_PX, media="print")
        ends = page.locator("table, .panels svg").evaluate_all(
            "(all) => all.map((e) => e.getBoundingClientRect().right)"
        )
        assert max(ends) <= A4_TEXT_PX + 0.5
        assert smallest_chart_text_px(page) >= 9

    def test_no_two_labels_of_a_chart_touch(self, browser, crowded):
        touching = opened(browser, crowded, 390).evaluate(
            """[...document.querySelectorAll(".panels svg")].flatMap((svg) => {
                 const texts = [...svg.querySelectorAll("text")].map((t) => [t.textContent, t.getBoundingClientRect()]);
                 return texts.flatMap(([one, a], i) => texts.slice(0, i)
                   .filter(([, b]) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
                   .map(([other]) => [one, other]));
               })"""
        )
        assert touching == []

    def test_each_named_line_has_its_own_colour_in_both_themes(self, browser, crowded):
        for theme, paper in {"light": "rgb(255, 255, 255)", "dark": "rgb(22, 24, 28)"}.items():
            page = opened(browser, crowded, 900, color_scheme=theme)
            style = "(e, name) => getComputedStyle(e)[name]"
            samples = page.locator(".legend").first.locator("g[id^=line2d] > path").all()
            assert len({sample.evaluate(style, "stroke") for sample in samples} - {paper}) == len(samples) == 8
            assert page.locator("body").evaluate(style, "backgroundColor") == paper
            assert page.locator("svg text").first.evaluate(style, "fill") == page.locator("p").first.evaluate(
                style, "color"
            )

    def test_a_tie_has_no_sole_best(self, browser, crowded):
        """A user's own check-ins cannot change the order of new places."""
        assert "3 points tie for highest" in opened(browser, crowded, 900).inner_text(".chart figcaption")
