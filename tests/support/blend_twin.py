"""A plain, slow twin of `blend`'s signals, which works each one out from the whole log. Privacy is off.

It serves a query from a venue, with a time and an arrival, on a log that has no long silence and that is short enough
for none of the limits on scanning to bind, apart from those on the numbers of neighbours and of nearby venues.
"""

import math
from collections import Counter, defaultdict
from datetime import timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np

from placewalk.data.categories import kind_of
from placewalk.geo import distance_m
from placewalk.methods.blend.weights import KIND_NAMES, prior_kind_habits

ZONE = ZoneInfo("America/New_York")


def fading(age, scale):
    return (scale / (scale + age)) ** 2


def days(later, earlier):
    return (later - earlier) / timedelta(days=1)


def local(time):
    shifted = time.astimezone(ZONE).replace(tzinfo=None) - timedelta(hours=4)
    return shifted.hour * 4 + shifted.minute // 15, shifted.weekday()


def same_time(one, other, width_h):
    apart = abs(one - other)
    return math.exp(-0.5 * (min(apart, 96 - apart) / 4 / width_h) ** 2)


class Twin:
    def __init__(self, dataset):
        checkins, friends, venues = dataset.tables()[:3]
        self.where = {v: (lat, lon) for v, lat, lon in dataset.venues.table().select("venue", "lat", "lon").rows()}
        self.category = dict(venues.select("venue", "category").rows())
        self.friends = {*friends.select("user", "friend").rows(), *friends.select("friend", "user").rows()}
        self.log, self.own, self.standing, self.bit = [], defaultdict(list), Counter(), {}
        experience = {}
        for user, venue, time in checkins.sort("time", "user").select("user", "venue", "time").rows():
            own = self.own[user]
            earlier = [c for c in own if c.venue == venue]
            gap = days(time, earlier[-1].time) if earlier else None
            before = own[-1] if own else None
            hop = before and self.metres(before.venue, venue)
            is_move = (
                before and before.venue != venue and hop < 2000 and 300 <= days(time, before.time) * 86400 <= 21600
            )
            checkin = SimpleNamespace(user=user, venue=venue, time=time, earlier=len(earlier), before=before)
            checkin.vote, checkin.hop = 1 if gap is None else 0.7 * gap / (gap + 7), hop if is_move else None
            checkin.own_venues, (checkin.quarter, checkin.weekday) = len({c.venue for c in own}), local(time)
            own.append(checkin)
            self.log.append(checkin)
            self.bit.setdefault(user, len(self.bit) % 32)
            experience[user] = min(len({c.venue for c in own}), len({c.time.date() for c in own}))
            enough = min(3, sum(e * e for e in experience.values()) / sum(experience.values()) / 4)
            standing = 1 if experience[user] >= enough else min(((experience[user] - 0.6) / (enough - 0.6)) ** 3, 0.5)
            self.standing[user] = max(self.standing[user], standing)
        self.now = self.log[-1].time

    def kind(self, venue):
        return KIND_NAMES.index(kind_of(self.category[venue]))

    def credibility(self):
        standings = [self.standing[c.user] for c in self.log if c.venue == self.venue and not c.earlier]
        return min(1, (2 * standings.count(1) + 0.05) / sum(standings))

    def metres(self, one, other):
        return float(distance_m(*self.where[one], *self.where[other]))

    def signals(self, user, at, time, arrive, venue):
        self.user, self.at, self.time, self.arrive, self.venue = user, at, time, arrive, venue
        self.quarter, self.weekday = local(arrive)
        today = [c for c in self.own[user] if days(time, c.time) < 1 and c.venue != at]
        self.previous = today[-1].venue if today else None
        return (
            self.crowd() | self.hours() | self.habit() | self.kinds() | self.place() | self.sequence() | self.people()
        )

    def total(self, checkins, value):
        return sum(self.standing.get(c.user, 1) * value(c) for c in checkins)

    def age(self, checkin):
        real = days(self.time, checkin.time)
        return real if real < 2 else days(self.now, checkin.time) + days(self.time, self.now)

    def crowd(self):
        here = [c for c in self.log if c.venue == self.venue]
        firsts, arrivals = [c for c in here if not c.earlier], [c for c in here if c.hop is not None]
        established = [c for c in firsts if self.standing[c.user] == 1]

        def decayed(checkins, scale):
            return self.total(checkins, lambda c: c.vote * math.exp(-days(self.now, c.time) / scale))

        visitors, arrived = self.total(firsts, lambda c: 1), self.total(arrivals, lambda c: c.vote)
        log_hops = self.total(arrivals, lambda c: c.vote * math.log(c.hop + 50))
        trust, novices = self.credibility(), self.total(firsts, lambda c: 10 / (10 + c.own_venues))
        votes = {
            "visitors": visitors,
            "votes": self.total(here, lambda c: c.vote),
            "returners": self.total(here, lambda c: c.earlier == 1),
            "regulars": self.total(here, lambda c: c.earlier == 4),
            "votes_2d": 3 * decayed(here, 2),
            "votes_7d": 2 * decayed(here, 7),
            "votes_30d": decayed(here, 30),
            "votes_150d": decayed(here, 150),
            "newcomers_7d": 2 * decayed(firsts, 7),
            "newcomers_30d": decayed(firsts, 30),
            "arrivals": arrived,
            "arrivals_30d": 2 * decayed(arrivals, 30),
        }
        return {name: trust * value for name, value in votes.items()} | {
            "accounts": min(len(firsts), 3 * len(established)),
            "age": 1000 / (days(self.now, established[0].time) + 1) if established else 0,
            "novices": 20 * (trust * novices + 0.5) / (trust * visitors + 2),
            "arrival_hop": math.exp((log_hops + 6) / (arrived + 1)) / 100,
            "is_sensitive": 0,
        }

    def hours(self):
        def around(checkins, quarter):
            late = (quarter % 4 - 1.5) / 8
            weights = {23: 0.25 - late, 0: 0.5, 1: 0.25 + late}
            return 24 * self.total(checkins, lambda c: c.vote * weights.get((c.quarter // 4 - quarter // 4) % 24, 0))

        def lifts(checkins, prior):
            such_days = [c for c in checkins if (c.weekday >= 5) == (self.weekday >= 5)]
            votes = [around(checkins, self.quarter + shift) for shift in (-6, 0, 8)]
            votes.append(around(such_days, self.quarter) * (3.5 if self.weekday >= 5 else 1.4))
            return (np.array(votes) + 4 * prior) / (self.total(checkins, lambda c: c.vote) + 4)

        here = [c for c in self.log if c.venue == self.venue]
        shipped = prior_kind_habits().hours[self.kind(self.venue)]
        seeds = [
            SimpleNamespace(user=None, vote=40 * share, quarter=4 * (column // 2), weekday=5 * (column % 2))
            for column, share in enumerate(shipped[:48])
        ]
        usual = lifts([*seeds, *(c for c in self.log if self.category[c.venue] == self.category[self.venue])], 1)
        own, votes = lifts(here, usual), self.total(here, lambda c: c.vote)
        return {
            **dict(zip(("busy_earlier", "busy", "busy_later", "busy_on_such_days"), 3 * own, strict=True)),
            **dict(
                zip(("category_busy", "category_busy_later", "category_busy_on_such_days"), 3 * usual[1:], strict=True)
            ),
            "busy_on_weekday": 14
            * (self.total(here, lambda c: c.vote * (c.weekday == self.weekday)) + 1)
            / (votes + 7),
            "votes_at_hour": own[1] * self.credibility() * votes / 8,
        }

    def habit(self):
        own, found = self.own[self.user], Counter()
        for i, c in enumerate(own):
            if c.venue != self.venue:
                continue
            age, hour, part = self.age(c), *(same_time(self.quarter, c.quarter, width) for width in (1.3, 3))
            on_weekday = part * (c.weekday == self.weekday)
            found.update(
                own_visits=1,
                own_2d=5 * fading(age, 4),
                own_10d=3 * fading(age, 20),
                own_60d=fading(age, 120),
                own_today=age < 0.5,
                own_at_minute=5 * same_time(self.quarter, c.quarter, 0.4) * fading(age, 90),
                own_at_hour=2 * hour,
                own_at_hour_lately=6 * hour * fading(age, 20),
                own_part_of_day=part,
                own_on_such_days=3 * hour * ((c.weekday >= 5) == (self.weekday >= 5)),
                own_on_weekday=3 * on_weekday,
                own_yesterday=3 * part * (0.3 < age < 1.5),
                own_last_week=3 * on_weekday * (5 < age < 9),
                with_origin=any(b.venue == self.at and days(c.time, b.time) < 0.5 for b in own[:i]),
                to_origin=any(n.venue == self.at and days(n.time, c.time) < 0.5 for n in own[i + 1 : i + 2]),
            )
            found["own_recency"], found["own_rank"] = 1000 / (1 + days(self.now, c.time)), 100 / (len(own) - i)
            found["own_span"], found["is_previous"] = max(found["own_span"], age), self.venue == self.previous
            if before := c.before:
                gaps = (c.time - before.time).total_seconds() + 200, (self.arrive - self.time).total_seconds() + 200
                similar_gap, nearness = (
                    fading(abs(math.log(gaps[0] / gaps[1])), 1),
                    fading(self.metres(self.at, before.venue), 400),
                )
                is_from_origin = before.venue == self.at
                found.update(
                    from_near=3 * nearness * similar_gap,
                    from_hour=3 * same_time(local(self.time)[0], before.quarter, 1.3) * (0.2 + nearness),
                    after_such_gap=similar_gap,
                    from_origin=2 * is_from_origin,
                    from_origin_lately=10 * fading(age, 30) * similar_gap * is_from_origin,
                    from_origin_at_hour=4 * hour * is_from_origin,
                    from_both=2 * (is_from_origin and i > 1 and own[i - 2].venue == self.previous),
                )
        return dict(found)

    def kinds(self):
        category, own = self.category[self.venue], self.own[self.user]

        def is_alike(venue):
            return self.category[venue] == category

        def is_akin(venue, other=self.venue):
            return kind_of(self.category[venue]) == kind_of(self.category[other])

        votes = self.total(self.log, lambda c: not c.earlier)
        visitors = self.total(self.log, lambda c: not c.earlier and is_alike(c.venue))
        share = (visitors + 1) / (votes + 100)
        kind_share = (self.total(self.log, lambda c: not c.earlier and is_akin(c.venue)) + 3) / (votes + 100)
        moves = [c for c in self.log if c.hop is not None and is_akin(c.before.venue, self.at)]
        venues, alike = {c.venue for c in own}, [c for c in own if is_alike(c.venue)]
        usual = prior_kind_habits().move_lifts[self.kind(self.at), self.kind(self.venue)]
        others = sum(map(is_alike, venues - {self.venue}))
        after = [c for c in alike if c.before and self.category[c.before.venue] == self.category[self.at]]
        return {
            "category_share": 300 * share,
            "category_return_rate": 10
            * (self.total(self.log, lambda c: c.earlier == 1 and is_alike(c.venue)) + 1)
            / (visitors + 5),
            "same_category": is_alike(self.at),
            "kind_after_origin": 2
            * (self.total(moves, lambda c: c.vote * is_akin(c.venue)) / kind_share + 100 * usual)
            / (self.total(moves, lambda c: c.vote) + 100),
            "category_liking": 2 * (others / share + 20) / (len(venues) + 20),
            "kind_liking": 2 * (sum(map(is_akin, venues)) / kind_share + 20) / (len(venues) + 20),
            "category_venues": others,
            "category_at_hour": 2 * sum(same_time(self.quarter, c.quarter, 1.3) for c in alike),
            "category_lately": 2 * sum(fading(self.age(c), 20) for c in alike),
            "category_after_origin": sum(days(c.time, c.before.time) < 0.5 for c in after),
            "category_today": sum(self.age(c) < 0.5 for c in alike),
            "kind_today": sum(self.age(c) < 0.5 and is_akin(c.venue) for c in own),
        }

    def visits_of(self, user):
        """Returns the count and the age of the last visit, by venue."""
        counts = Counter(c.venue for c in self.own[user])
        return {c.venue: (counts[c.venue], days(self.now, c.time)) for c in self.own[user]}

    def place(self):
        metres, found, nearest = self.metres(self.at, self.venue), Counter(), 100_000
        for venue, (count, age) in self.visits_of(self.user).items():
            if venue not in (self.at, self.venue):
                squared, weight = self.metres(venue, self.venue) ** 2, min(count, 9) ** 0.5
                block, district, nearest = 1e4 / (squared + 1e4), 5e5 / (squared + 5e5), min(nearest, squared**0.5)
                found.update(
                    own_within_50m=10 * block**3,
                    own_within_200m=4 * weight * block,
                    own_within_1km=weight * district,
                    own_within_20km=2e8 / (squared + 2e8),
                    own_nearby_lately=5 * fading(age, 8) * district,
                )
        return {
            **found,
            "distance": metres / 20,
            "next_door": 10 * fading(metres, 30),
            "walkable": 10 * fading(metres, 600),
            "from_previous": self.metres(self.previous, self.venue) / 30 if self.previous else 0,
            "nearest_own": 10_000 / (nearest + 30),
        }

    def links_from(self, source):
        """Returns (type, the check-in at the target) for every link of a venue, oldest first."""
        links = []
        for c in self.log:
            trail = [c, *filter(None, [c.before, c.before and c.before.before])]
            for back, before in enumerate(trail[1:], 1):
                if days(c.time, before.time) < 0.5 and before.venue != c.venue:
                    if before.venue == source:
                        links.append(("later" if back > 1 else "next" if c.hop is None else "move", c))
                    if back == 1 and c.venue == source:
                        links.append(("back", before))
        return links

    def weighed(self, links):
        """Returns (type, check-in, weight) for other people's links to the venue."""
        return [
            (kind, c, max(self.standing[c.user], 0.3) * int(255 * max(c.vote, 1 / (1 + c.earlier))) / 255)
            for kind, c in links
            if c.venue == self.venue and c.user != self.user
        ]

    def people_behind(self, links):
        return len({self.bit[link[1].user] for link in links if self.standing[link[1].user] == 1})

    def sequence(self):
        found, links = Counter(), self.weighed(self.links_from(self.at))
        names = {"move": "moves", "next": "next_stops", "later": "later_stops", "back": "earlier_stops"}
        for kind, c, weight in links if self.people_behind(links) else ():
            found[names[kind]] += 2 * weight
            found["moves_at_hour"] += 3 * weight * (kind in ("move", "next")) * same_time(self.quarter, c.quarter, 3)
            found["moves_lately"] += 5 * weight * fading(days(self.now, c.time), 20)
        found["move_people"] = self.people_behind(links)
        links = self.weighed(self.links_from(self.previous))
        found["after_previous"] = sum(link[2] for link in links) * bool(self.people_behind(links))

        near = {v: self.links_from(v) for v in self.where if v != self.at and self.metres(v, self.at) < 300}
        chances = Counter({v: len(links) * fading(self.metres(v, self.at) ** 2, 20_000) for v, links in near.items()})
        chances, links = dict((+chances).most_common(12)), []
        for source, chance in chances.items():
            read = near[source][-int(320 * chance / sum(chances.values())) - 4 :]
            links += [
                (kind, c, w * chance / len(read) * (1 if kind == "move" else 0.4)) for kind, c, w in self.weighed(read)
            ]
        for _, c, weight in links if self.people_behind(links) else ():
            found.update(near_moves=4 * weight, near_moves_at_hour=6 * weight * same_time(self.quarter, c.quarter, 3))
        return dict(found)

    def people(self):
        found = Counter()
        for visits in (self.visits_of(friend) for user, friend in self.friends if user == self.user):
            if self.venue in visits:
                lately = 4 * fading(visits[self.venue][1], 20)
                found.update(friends=1, friends_lately=lately, close_friends=5 / (len(visits) + 3) ** 0.5)

        visitors = {venue: [c.user for c in self.log if c.venue == venue and not c.earlier] for venue in self.where}
        rarity = {venue: (len(users) + 3) ** -0.5 for venue, users in visitors.items()}
        own = self.visits_of(self.user).items()
        sources = Counter({v: rarity[v] * (0.5 + fading(age, 40)) * min(n, 4) ** 0.25 for v, (n, age) in own})
        similarity = Counter()
        for venue, weight in [*sources.most_common(16), (self.at, rarity[self.at])]:
            similarity.update(dict.fromkeys(set(visitors[venue]) - {self.user}, weight))
        for user in similarity:
            similarity[user] *= max(self.standing[user], 0.3) / (len(self.visits_of(user)) + 5) ** 0.5
        weights = {user: likeness**1.5 for user, likeness in similarity.most_common(16)}
        scale, there = 1000 / (10 * sum(weights.values()) + 1), [u for u in weights if self.venue in self.visits_of(u)]
        for user in there if any(self.standing[user] == 1 for user in there) else ():
            weight, (count, age) = scale * weights[user], self.visits_of(user)[self.venue]
            found.update(
                neighbours=weight,
                neighbours_lately=3 * weight * fading(age, 20),
                close_neighbours=3 * weight * weights[user] / max(weights.values()),
                loyal_neighbours=3 * weight * (count > 1),
                covisits=weight * (user in visitors[self.at]),
                neighbour_count=self.standing[user] == 1,
            )
        return dict(found)
