"""A simulated world: one simulated city in three places, with some people who travel."""

import polars as pl

import placewalk

TOWNS = {"a": 0.0, "b": 2.0, "c": 5.0}  # degrees east of the first
TRAVELLERS = [f"u{number:04}" for number in range(10, 150, 5)]


def near(town):
    return 40.742, -73.989 + TOWNS[town]


def simulated_world(users=150, venues=200, days=60):
    """Returns check-ins, friendships and venues. The travellers of town a are the same people as those of town b."""
    tables = []
    for seed, (town, east) in enumerate(TOWNS.items()):

        def own(column, town=town):
            stays = pl.col(column).is_in(TRAVELLERS) & (town == "b")
            return pl.when(stays).then("a-" + pl.col(column)).otherwise(f"{town}-" + pl.col(column)).alias(column)

        checkins, friends, places = placewalk.simulate_city(users, venues, days, seed)
        moved = (own("venue"), pl.col("lon") + east)
        tables.append(
            (
                checkins.with_columns(own("user"), *moved),
                friends.select(own("user"), own("friend")),
                places.with_columns(moved),
            )
        )
    return [pl.concat(parts) for parts in zip(*tables, strict=True)]
