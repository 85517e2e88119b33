"""A real browser that can reach nothing but loopback, and a small simulated town to look at with it."""

import math
from contextlib import contextmanager
from datetime import timedelta

import polars as pl
from playwright.sync_api import sync_playwright

import placewalk

from support.tables import HERE, utc

MARKUP = "<script>document.title='run'</script><img src=x>"
USERS = [f"u{number:02}" for number in range(16)]
LAST_EVENING = utc(2024, 5, 3, 23)  # It is 19:00 in New York.
TRADES = 230


@contextmanager
def launched(chromium):
    with sync_playwright() as playwright:
        only_loopback = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        no_gpu = ["--disable-gpu", "--disable-software-rasterizer"]  # Emulating one takes most of the time.
        yield playwright.chromium.launch(executable_path=chromium, args=only_loopback + no_gpu)


def town():
    """Each of USERS has been to the same twelve shops, and to the Corner Bar on the last evening."""
    named = [
        ("ramen", "Golden Bowl", "Food:Ramen Restaurant", "11:00-23:00"),
        ("park", None, "Outdoors:Dog Park", None),
        ("odd/one", MARKUP, f"Cafe:{MARKUP}", None),
        ("wine", "Cellar", "Nightlife:Wine Bar", "17:00-02:00"),
        *((f"cafe{number}", f"Café {number}", "Food:Cafe", None) for number in range(18)),
        ("corner", "Corner Bar", "Nightlife:Bar", None),
        *((f"shop{number}", f"Shop {number}", "Shops:Bookstore", None) for number in range(12)),
    ]
    venues = [(*row, *_on_spiral(number)) for number, row in enumerate(named)]
    venues += [(f"far{n}", f"Far {n}", f"Shops:Trade{n}", None, HERE[0] + 1 + n / 100, HERE[1]) for n in range(TRADES)]
    checkins = [(user, f"shop{day}", LAST_EVENING - timedelta(days=day + 2)) for user in USERS for day in range(12)]
    checkins += [(user, "corner", LAST_EVENING - timedelta(minutes=number)) for number, user in enumerate(USERS)]
    checkins += [("walker", row[0], LAST_EVENING - timedelta(days=40 + day)) for day, row in enumerate(named)]
    return placewalk.load(
        pl.DataFrame(checkins, ["user", "venue", "time"], orient="row"),
        pl.DataFrame({"user": ["u00", "u00"], "friend": ["u01", "u02"]}),
        pl.DataFrame(venues, ["venue", "name", "category", "hours", "lat", "lon"], orient="row"),
    )


def _on_spiral(number):
    """Each venue is 15 m further from HERE than the one before."""
    degrees = (60 + 15 * number) / 111_200
    return HERE[0] + degrees * math.cos(2.4 * number), HERE[1] + 1.32 * degrees * math.sin(2.4 * number)
