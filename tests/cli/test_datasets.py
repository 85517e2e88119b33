import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from placewalk import InputError, load
from placewalk.cli.app import app

CHECKINS = gzip.compress(b"1\t2010-10-19T23:55:27Z\t40.7\t-73.9\t5\n2\t2010-10-19T23:55:27Z\t30.2\t-97.7\t6\n")


@pytest.fixture
def served():
    return {"/loc-gowalla_totalCheckins.txt.gz": CHECKINS, "/loc-gowalla_edges.txt.gz": gzip.compress(b"1\t2\n")}


@pytest.fixture
def fetch(served, tmp_path, monkeypatch):
    class Files(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in served else 404)
            self.end_headers()
            self.wfile.write(served.get(self.path, b""))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Files) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        where = ["--folder", str(tmp_path), "--mirror", f"http://127.0.0.1:{server.server_port}"]
        yield lambda *words: CliRunner().invoke(app, ["datasets", "fetch", *words, *where], catch_exceptions=False)
        server.shutdown()


def test_the_list_has_citations():
    assert "Cho, Myers and Leskovec" in CliRunner().invoke(app, ["datasets"]).stdout


def test_a_city_is_fetched_once(fetch, served):
    paths = fetch("gowalla", "--city", "nyc").stdout.splitlines()
    assert load(*paths).user_ids.series.to_list() == ["1"]
    served.clear()
    assert fetch("gowalla", "--city", "nyc").stdout.splitlines() == paths


@pytest.mark.parametrize("content", [CHECKINS[:-10], b"<html>Please log in</html>", b""], ids=["cut", "page", "empty"])
def test_a_broken_download_leaves_nothing(fetch, served, tmp_path, content):
    served["/loc-gowalla_totalCheckins.txt.gz"] = content
    with pytest.raises(InputError, match="Cannot download"):
        fetch("gowalla")
    assert not list(tmp_path.iterdir())


def test_others_are_fetched_by_hand(fetch):
    with pytest.raises(InputError, match=r"by hand\. Download it from Yelp"):
        fetch("yelp")
