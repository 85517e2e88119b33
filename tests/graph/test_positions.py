import pytest

from placewalk.graph.positions import usual_positions

from support.tables import dataset_of


def test_each_cluster_is_a_position_and_a_user_with_none_has_their_most_visited_venue():
    venues = [{"venue": venue, "lat": lat} for venue, lat in {"a": 40.0, "b": 40.003, "c": 41.0}.items()]
    dataset = dataset_of({"ann": "a a b c c c", "bob": "a c c"}, venues=venues)
    positions = usual_positions(dataset, 2000, 3)
    found = sorted(zip(positions.user.tolist(), positions.lat.round(5).tolist(), strict=True))
    assert found == [(0, 40.001), (0, 41.0), (1, 41.0)]
    assert positions.lon == pytest.approx(dataset.venues.lon[0])
