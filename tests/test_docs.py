"""The manual's links and reference are up to date, and its `sh` and `python` blocks run after `placewalk demo`."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import placewalk

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks_of(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(language, code, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [*RUNNERS[language], code], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder, run("sh", "placewalk demo", folder)


@pytest.mark.slow
def test_the_demo_shows_three_full_lists_and_calls_its_city_simulated(demo):
    _, done = demo
    assert len(re.findall(r"^ ?\d+ +v\d+ .* m  \w", done.stdout, re.MULTILINE)) == 15
    assert "Simulating" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=lambda page: page.name)
def test_code_runs(page, demo, tmp_path):
    shutil.copytree(demo[0], tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for language, code in blocks_of(page):
        run(language, code, tmp_path)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", readme.read_text(), re.MULTILINE)
    assert sorted(listed) == [page.name for page in pages]


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["reference"]()


def test_the_reference_is_up_to_date(reference):
    is_current = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == reference
    assert is_current, "docs/reference.md is stale. Renew it with: python scripts/write_reference.py"


def test_the_reference_covers_the_exports_and_their_methods_options_and_results(reference):
    headings = set(re.findall(r"^#+ `(.*)`", reference, re.MULTILINE))
    assert {f"placewalk.{name}" for name in placewalk.__all__} <= headings
    assert {"Model.recommend", "Model.check_in", "Receipt", "Evaluation.value", "VenueDetails"} <= headings
    assert "| `radius_m` | `2000.0` |" in reference
    assert "{parts}" not in reference
