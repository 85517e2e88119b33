"""What a live write costs, what the next query pays for it, and how start-up grows with the log.

    python benchmarks/writes.py DATA/foursquare-nyc [--method blend] [--writes 200000]

The oldest 80% of the check-ins are fitted. The rest are recorded one by one, each after its venue and its user's
friendships if those are new. The peer is one insert into an indexed SQLite table in memory.
"""

import logging
import sqlite3
from collections import defaultdict
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import polars as pl
from common import parser_of, seconds_of, tables_in

import placewalk
from placewalk.data.building import build_dataset
from placewalk.live.writes.checkins import CheckIn
from placewalk.storage.store import EventStore

BATCH = 10_000


def record(model: placewalk.Model, later: pl.DataFrame, venues: pl.DataFrame, friends: pl.DataFrame) -> None:
    """Records the check-ins as an app would, and lets a live method take them in."""
    details = {venue: rest for venue, *rest in venues.select("venue", "name", "category").rows()}
    friends_of = defaultdict(list)
    for user, friend in friends.select("user", "friend").rows():
        friends_of[user].append(friend)
        friends_of[friend].append(user)
    users, known = set(model.dataset.user_ids.series), set(model.dataset.venues.ids.series)
    rows = later.select("user", "venue", "time", "lat", "lon").rows()

    started = perf_counter()
    for user, venue, time, lat, lon in rows:
        if venue not in known:
            known.add(venue)
            model.add_venue(venue, (lat, lon), name=details[venue][0], category=details[venue][1])
        model.check_in(user, venue, time=time)
        if user not in users:
            for friend in users.intersection(friends_of[user]):
                model.add_friendship(user, friend)
            users.add(user)
    with model.updates:
        ours = (perf_counter() - started) / len(rows)

    with closing(sqlite3.connect(":memory:")) as peer:
        peer.execute("CREATE TABLE checkins (user, venue, time, UNIQUE (user, venue, time))")
        insert = "INSERT OR IGNORE INTO checkins VALUES (?, ?, ?)"
        theirs = seconds_of(lambda: [peer.execute(insert, (*row[:2], row[2].timestamp())) for row in rows]) / len(rows)
    print(f"A check-in, with its venues and friendships: {ours * 1e3:.3f} ms, {ours / theirs:.1f} times the peer's")


def query_after_write(model: placewalk.Model, later: pl.DataFrame) -> None:
    """Compares queries that follow the person's own check-in with queries that follow no write."""
    rows = later.select("user", "venue", "lat", "lon").sample(min(2000, len(later)), shuffle=True, seed=0).rows()
    for user, _, lat, lon in rows:
        model.recommend(user, (lat, lon))
    plain, after = [], []
    for number, (user, venue, lat, lon) in enumerate(rows):
        if number % 2:
            model.check_in(user, venue)
        (after if number % 2 else plain).append(seconds_of(model.recommend, user, (lat, lon)))
    print(f"The next query: {median(after) * 1e3:.3f} ms, {median(after) / median(plain):.2f} times a plain one")


def start(path: Path, store: EventStore) -> tuple[placewalk.Model, int]:
    """Opens a model and brings it up to date, as the service does. Returns it, and how far it has read."""
    model = placewalk.open_model(path, database=False)
    last = store.resume(model.live)
    while (batch := store.read(last)).writes:
        model.commit(batch.writes)
        last = batch.last
    return model, last


def start_up(model: placewalk.Model, checkins: pl.DataFrame, count: int) -> None:
    """Compares start-up with a long log before a refit and after it."""
    with TemporaryDirectory() as folder, closing(EventStore(Path(folder, "writes.sqlite"))) as store:
        model.save(path := Path(folder, "model.placewalk"))
        empty_s, rows = seconds_of(start, path, store), cycle(checkins.select("user", "venue").rows(named=True))
        for done in range(0, count, BATCH):
            store.append(CheckIn.events(list(islice(rows, min(BATCH, count - done))), model.live), store.last())
        started = perf_counter()
        model, last = start(path, store)
        before_s = perf_counter() - started
        model = model.refit()
        model.live.ledger = store.checkpoint(model.live.ledger, last)
        model.save(path)
        after_s = seconds_of(start, path, store)
    print(
        f"Start-up: {empty_s:.2f} s with no log; {before_s:.2f} s with {count:,} writes; {after_s:.2f} s once refitted"
    )


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", default="blend")
    parser.add_argument("--writes", type=int, default=200_000, help="how long a log start-up is timed with")
    arguments = parser.parse_args()
    logging.getLogger("placewalk").setLevel(logging.ERROR)

    checkins, friends, venues, _ = placewalk.load(*tables_in(arguments.folder)).tables()
    checkins = checkins.sort("time")
    past, later = checkins[: int(0.8 * len(checkins))], checkins[int(0.8 * len(checkins)) :]
    people = past["user"].implode()
    old_friends = friends.filter(pl.col("user").is_in(people), pl.col("friend").is_in(people))
    data = build_dataset(past, old_friends, venues.join(past, "venue", how="semi"))
    parameters = {"lessons": 0} if arguments.method == "blend" else {}  # Training would only slow the run down.
    warm, model, idle = (placewalk.fit(data, arguments.method, privacy=False, **parameters) for _ in range(3))
    warm.add_venue("warm", (1, 1))
    warm.check_in("warm", "warm")
    warm.recommend("warm", (1, 1))

    model.recommend()
    record(model, later, venues, friends)
    query_after_write(model, later)
    start_up(idle, past, arguments.writes)


if __name__ == "__main__":
    main()
