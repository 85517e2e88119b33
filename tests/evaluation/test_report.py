import polars as pl
from playwright.sync_api import sync_playwright

import placewalk

AWKWARD = r"=<b>50%</b> & $\x$ | _y_"


def test_the_report_opens_offline_and_text_stays_text(city, tmp_path, chromium):
    methods = [
        {"method": "nearby", "label": AWKWARD, "sweep": {"own_weight": [0, 20], "softening_m": [10, 100]}},
        {"method": "popular", "sweep": {"surprise": [0, 0.5, 1]}},
        {"method": "nearest", "sweep": {"radius_m": [100, 1000]}},
    ]
    found = placewalk.evaluate(
        city, methods, protocol="vicinity", tasks="new", seeds=[0, 1], title=AWKWARD, out=tmp_path
    )

    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert (len(requests), page.locator("b").count(), page.locator("figure svg").count()) == (1, 0, 6)
        assert page.inner_text("h1") == AWKWARD
        assert AWKWARD in page.locator("svg text").all_text_contents()
        assert f"{100 * found.value('popular', 'new'):.2f} ± 0.00" in page.locator("td").all_text_contents()
    assert r"50\%\textless{}/b\textgreater{} \& \$\textbackslash{}x\$" in (tmp_path / "tables.tex").read_text()
    assert r"\$\\x\$ \| \_y\_" in (tmp_path / "tables.md").read_text()
    assert pl.read_csv(tmp_path / "metrics.csv")["method"][0] == f"'{AWKWARD}"
