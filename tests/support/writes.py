"""A village to write to, and ways to read what a model makes of its writes."""

from datetime import UTC, datetime, timedelta

import polars as pl

import placewalk
from placewalk.data.building import build_dataset
from placewalk.live.operations import LiveWrites

from support.tables import HERE, dataset_of

START = datetime(2020, 1, 1, tzinfo=UTC)
SYDNEY = (-33.87, 151.21)
CAFES = pl.DataFrame({"venue": list("abc"), "lat": HERE[0], "lon": HERE[1], "category": "Cafe"})


def at(seconds):
    return START + timedelta(seconds=seconds)


def village(method="nearby", **settings):
    """Undated. Only ann knows the home."""
    visited = {"ann": "a a b home", "bob": "a c", "cat": "c d", "dan": "c", "eve": "e"}
    venues = [{"venue": venue, "category": "Food:Cafe"} for venue in "abcde"]
    venues.append({"venue": "home", "name": "The Burrow", "category": "Home (private)"})
    return placewalk.fit(dataset_of(visited, [("ann", "bob"), ("idle", "ann")], venues), method, **settings)


def fitted(*checkins, friends=(), venues=CAFES, feedback=None, method="nearby"):
    """From (user, venue, seconds after START), beside one check-in of bob's."""
    rows = [(user, venue, at(seconds)) for user, venue, seconds in (("bob", "a", 0), *checkins)]
    pairs = pl.DataFrame(list(friends), ["user", "friend"], orient="row") if friends else None
    table = pl.DataFrame(rows, ["user", "venue", "time"], orient="row")
    return placewalk.fit(build_dataset(table, pairs, venues, feedback=feedback), method)


def recording(model):
    """Returns a list that receives every event that the model commits from now on, as a database would."""
    log, commit = [], model.commit
    model.commit = lambda events: log.extend(events) or commit(events)
    return log


def visits(model, user):
    profile, listing = model.live.known_of(user), model.live.catalogue.listing
    return {
        listing(venue)[0]: count for venue, count in zip(profile.venues.tolist(), profile.counts.tolist(), strict=True)
    }


def friends(model, user):
    return sorted(map(model.live.user_id, model.live.known_of(user).friends.tolist()))


def opinions(model, user):
    listing = model.live.catalogue.listing
    return {(listing(venue)[0], kind): value for (venue, kind), value in model.live.feedback_of(user).items()}


def venue_row(model, venue):
    """As the model's Dataset has it, or None."""
    rows = pl.concat([model.dataset.venues.table(), model.dataset.cold_venues.table()]).filter(venue=venue)
    return rows.row(0, named=True) if len(rows) else None


class Replica(LiveWrites):
    """A model whose writes go by way of a database, as the service's do."""

    def __init__(self, model, store):
        self.model, self.live, self.store = model, model.live, store
        self.last, self.replayed = store.resume(model.live), 0
        while (batch := store.read(self.last)).writes:
            self.replayed += len(batch.writes)
            self._apply(batch)

    def commit(self, events):
        batch, count = self.store.append(events, self.last)
        self._apply(batch)
        return count

    def refit(self):
        model = self.model.refit()
        model.live.ledger = self.store.checkpoint(model.live.ledger, self.last)
        return model

    def _apply(self, batch):
        self.model.commit(batch.writes)
        self.last = batch.last
