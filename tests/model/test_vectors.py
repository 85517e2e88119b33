import json
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.cli.app import main
from placewalk.methods.mixins.factors import Factors
from placewalk.model.vectors import export_vectors

from support import conformance
from support.tables import dataset_of

AWKWARD = 'zoë "z"\n50%'
VECTORS = {"a": [1, 0], "b": [4, 3], "c": [0.3, 0.4], "d": [-1, 0], "home": [2, 0], "unseen": [np.nan] * 2}
VECTORS |= {"ann": [1, 2], "bob": [np.nan] * 2, AWKWARD: [1e-9, 1 / 3]}
CROWD = [f"u{number}" for number in range(4)]  # Privacy gives a vector only to a venue with enough visitors.
VECTORS |= {user: [np.nan] * 2 for user in CROWD}


class Given(Factors):
    def fit(self, dataset, context):
        sides = {"users": dataset.user_ids, "venues": dataset.venues.ids}
        return {side: np.float32([VECTORS[name] for name in names.series]) for side, names in sides.items()}


@pytest.fixture
def model():
    venues = [{"venue": venue, "category": "Cafe"} for venue in ("a", "b", "c", "d", "unseen", "unvisited")]
    venues.append({"venue": "home", "category": "Home (private)"})
    visits = dict.fromkeys(CROWD, "a b c d unseen") | {"ann": "a home", "bob": "b c", AWKWARD: "d unseen"}
    return placewalk.fit(dataset_of(visits, venues=venues), Given)


def like(model, *arguments, **options):
    return model.similar(*arguments, **options)["venue"].to_list()


def test_places_come_by_cosine(model):
    places = model.similar("a")
    assert places["venue"].to_list() == ["b", "c", "d"]
    assert places["similarity"].to_list() == pytest.approx([0.8, 0.6, -1])
    assert places["distance_m"].to_list() == pytest.approx([100, 200, 300], abs=1)
    assert like(model, "a", k=1) == ["b"]


def test_a_home_is_an_unknown_id_to_all_but_its_visitors_at_the_fit(model):
    assert like(model, "a", user="ann") == ["b", "c", "d"]
    assert "a" in like(model, "home", user="ann")
    model.check_in("bob", "home")
    model.erase_user("ann")
    for user in (None, "stranger", "bob", "ann"):
        assert like(model, "a", user=user) == ["b", "c", "d"]
        for venue in ("home", "nowhere"):
            with pytest.raises(placewalk.InputError, match=f"^There is no venue '{venue}'. Check the id.$"):
                model.similar(venue, user=user)


def test_a_closed_venue_can_be_asked_about_but_is_not_listed(model):
    model.close_venue("b")
    assert like(model, "a") == ["c", "d"]
    assert like(model, "b") == ["c", "a", "d"]


@pytest.mark.parametrize("venue", ["unseen", "unvisited"])
def test_a_venue_with_no_vector_is_compared_by_its_traits(model, venue):
    assert set(like(model, venue)) == {"a", "b", "c", "d", "unseen", "unvisited"} - {venue}


def test_parquet_leaves_out_homes_closed_venues_and_erased_users(model, tmp_path):
    model.close_venue("d")
    model.erase_user(AWKWARD)
    export_vectors(model, tmp_path / "vectors.parquet")
    kept = [("user", "ann"), ("venue", "a"), ("venue", "b"), ("venue", "c")]
    expected = [(kind, name, np.float32(VECTORS[name]).tolist()) for kind, name in kept]
    assert pl.read_parquet(tmp_path / "vectors.parquet").rows() == expected


def test_gensim_reads_the_text_exactly(model, tmp_path):
    from gensim.models import KeyedVectors

    export_vectors(model, tmp_path / "vectors.txt")
    read = KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt")
    found = {unquote(word).partition(":")[2]: read[word].tolist() for word in read.index_to_key}
    assert found == {name: np.float32(VECTORS[name]).tolist() for name in ("ann", AWKWARD, *"abcd")}


def test_what_cannot_be_exported_leaves_no_file(model, tmp_path):
    with pytest.raises(placewalk.InputError, match="End the name in"):
        export_vectors(model, tmp_path / "vectors.csv")
    with pytest.raises(placewalk.InputError, match="popular learns no vectors"):
        export_vectors(placewalk.fit(model.dataset, "popular"), tmp_path / "vectors.txt")
    assert not list(tmp_path.iterdir())


def test_the_commands(city, tmp_path, capsys):
    model, venue = conformance.fit("sgwalk", city), city.venues.ids[int(city.venues.visitor_counts.argmax())]
    model.save(path := str(tmp_path / "city.placewalk"))
    out = tmp_path / "vectors.parquet"
    for command in (["similar", "--venue", venue, "-k", "3", "--format", "json"], ["vectors", "--out", str(out)]):
        with pytest.raises(SystemExit, match="0"):
            main([*command, path])
    listed = [place["venue"] for place in json.loads(capsys.readouterr().out)]
    assert listed == like(model, venue, 3)
    assert len(set(listed) & set(pl.read_parquet(out)["id"])) == 3
