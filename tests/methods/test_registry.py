import json

import pytest
from typer.testing import CliRunner

import placewalk
from placewalk.cli.app import app

MODULE = '''
import placewalk

class Quiet(placewalk.Method):
    """Lists the least visited venues."""

    def score_query(self, state, query):
        return -state.dataset.venues.visitor_counts[query.venues]
'''


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a package with one entry point, as pip would."""

    def installed(entry_point):
        (tmp_path / "quiet_places.py").write_text(MODULE)
        (metadata := tmp_path / "quiet_places-1.dist-info").mkdir()
        (metadata / "METADATA").write_text("Name: quiet-places\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[placewalk.methods]\n{entry_point}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return installed


def test_an_installed_method_is_listed_fitted_and_opened_by_name(install, city, tmp_path):
    install("quiet = quiet_places:Quiet")
    listed = json.loads(CliRunner().invoke(app, ["methods", "--format", "json"]).stdout)
    assert listed[-1]["summary"] == "Lists the least visited venues."
    model = placewalk.fit(city, "quiet")
    model.save(tmp_path / "quiet.placewalk")
    assert placewalk.open_model(tmp_path / "quiet.placewalk").recommend() == model.recommend()


@pytest.mark.parametrize(
    ("entry_point", "message"),
    [("calm = quiet_places:Quiet", "in lower case is calm"), ("calm = missing:Calm", "cannot be loaded")],
)
def test_a_bad_entry_point_is_named(install, city, entry_point, message):
    install(entry_point)
    with pytest.raises(placewalk.InputError, match=message):
        placewalk.fit(city, "calm")
