import logging
import socket

import pytest

from placewalk.service import limits
from placewalk.service.telemetry import JsonLines

from support.serving import serving, visits

CHECKIN = {"user": "zoe", "venue": "a"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.example"},
        {"Host": "["},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Forwarded": "for=192.0.2.1"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"Via": "1.1 proxy"},
    ],
)
def test_with_no_key_another_page_or_a_proxy_can_neither_read_nor_write(reader, headers):
    for method, route in (("GET", "recommendations"), ("POST", "checkins"), ("OPTIONS", "checkins")):
        response = reader.request(method, f"/v1/{route}", json=CHECKIN, headers=headers)
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert visits(reader, "zoe") == {}


def test_the_services_own_page_is_let_in(reader):
    for host in ("localhost:8000", "[::1]:8000", "127.0.0.1"):
        assert reader.get("/v1/recommendations", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
    assert "frame-ancestors 'none'" in reader.get("/").headers["content-security-policy"]


def test_a_key_guards_every_route_with_data(path):
    with serving(path, api_key="sesame") as client:
        routes = [
            (method, route)
            for route, methods in client.get("/openapi.json").json()["paths"].items()
            for method in methods
        ]
        for wrong in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": b"Bearer \xff"}):
            let_in = {
                route for method, route in routes if client.request(method, route, headers=wrong).status_code != 401
            }
            assert let_in == {"/healthz", "/readyz"}
        right = {"Authorization": "Bearer sesame", "Host": "places.example", "Via": "1.1 proxy"}
        assert client.get("/v1/recommendations", headers=right).status_code == 200


def test_limits(reader):
    big = b" " * (limits.BODY_BYTES + 1)
    assert reader.post("/v1/checkins", content=big).status_code == 413
    assert reader.post("/v1/checkins", content=iter([big])).status_code == 413
    assert reader.get("/v1/recommendations?" + "exclude=a&" * 2000).status_code == 414
    assert "10000" in reader.post("/v1/checkins", json=[CHECKIN] * 10_001).json()["error"]
    assert "1000" in reader.post("/v1/recommendations", json=[{}] * 1001).json()["error"]
    assert "100,000 places" in reader.post("/v1/recommendations", json=[{"k": 1000}] * 101).json()["error"]
    assert "Content-Type" in reader.post("/v1/checkins", content=b'{"user": "zoe", "venue": "a"}').json()["error"]


def test_an_upload_that_stalls_gives_up_its_place(reader, monkeypatch):
    monkeypatch.setattr(limits, "BODY_WAIT_S", 0.05)
    with socket.create_connection((reader.base_url.host, reader.base_url.port), timeout=10) as stalled:
        stalled.sendall(b"POST /v1/checkins HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        assert stalled.makefile("rb").read().startswith(b"HTTP/1.1 408")


def test_alive_at_once_and_ready_once_warm(path):
    with serving(path, warm=False) as client:
        routes = ("/healthz", "/metrics", "/readyz", "/v1/recommendations")
        assert [client.get(route).status_code for route in routes] == [200, 200, 503, 503]
        client.manager.start()
        assert [client.get(route).status_code for route in routes] == [200] * 4


def test_logs_and_metrics_hold_no_position_or_id(path, caplog):
    caplog.set_level(logging.INFO, "placewalk")
    with serving(path, log_reads=True) as client:
        client.get("/v1/recommendations?user=zoe&lat=12.3456&lon=0")
        client.delete("/v1/users/zoe")
        client.get("/zoe")
        client.manager.version.model.recommend = lambda user, near, **_: int(f"{user} {near}")
        assert client.get("/v1/recommendations?user=zoe&lat=12.3456&lon=0").status_code == 500
        metrics = client.get("/metrics").text
    log = "\n".join(JsonLines().format(record) for record in caplog.records if not record.name.startswith("http"))
    assert 'seconds_count{method="GET",route="/v1/recommendations",status="200"} 1.0' in metrics
    assert "placewalk_last_write 1.0" in metrics
    assert '"route": "/v1/users/{user:id}", "status": 204' in log
    assert '"error": "ValueError"' in log
    assert "zoe" not in log + metrics
    assert "12.3456" not in log + metrics
