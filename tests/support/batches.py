import polars as pl


def queries_of(city, count):
    """Real check-ins as queries, after one with no position for each of the first users."""
    placed = city.tables().checkins.sample(count - 5, seed=0).select("user", "lat", "lon", "time", at="venue")
    return pl.concat([city.user_ids.series.head(5).to_frame("user"), placed], how="diagonal")


def with_live_writes(model):
    """One of each kind."""
    users = model.dataset.user_ids
    first, second = model.recommend(users[0])[:2]
    model.check_in(users[0], first.venue)
    model.close_venue(second.venue)
    model.add_venue("loaf", (first.lat, first.lon), category="Food:Bakery")
    model.add_friendship(users[1], users[2])
    model.erase_user(users[3])
    return model
