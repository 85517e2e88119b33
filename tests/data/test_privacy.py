"""Which venues are private or sensitive."""

import json
import tomllib
from pathlib import Path

import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset, with_columns
from placewalk.data.categories import TRAITS, kind_of
from placewalk.data.privacy import WORDS_VARIABLE, privacy_class, privacy_classes
from placewalk.data.venues import VENUE_SCHEMA

TAXONOMIES = tomllib.loads((Path(__file__).parent / "taxonomies.toml").read_text("utf-8"))
HOURS = "Mo-Fr 09:00-17:00"
ROWS = [
    ({}, 2, "private"),
    ({}, 3, "ordinary"),
    ({"category": "Zorbing"}, 2, "private"),
    ({"category": "Zorbing", "hours": HOURS}, 0, "ordinary"),
    ({"attributes": json.dumps({"cuisine": "thai"})}, 0, "ordinary"),
    ({"attributes": json.dumps({"floor": "cuisine"})}, 0, "private"),
    ({"category": "Apartments", "hours": HOURS}, 50, "private"),
    ({"category": "Bar; Home"}, 50, "private"),
    ({"category": "Bar; Church"}, 50, "sensitive"),
    ({"category": "Building", "name": "Jo's apartment"}, 9, "private"),
    ({"category": "Building", "name": "Jo's apartment"}, 10, "ordinary"),
    ({"category": "Bar", "name": "Home"}, 0, "ordinary"),
    ({"name": "Joe's Pizza"}, 1, "private"),
    ({"name": "Bowery Women’s Shelter"}, 50, "private"),
    ({"name": "ST. MARK'S CHURCH"}, 50, "sensitive"),
    ({"name": "Church Street Boxing"}, 50, "ordinary"),
    ({"name": "The Church", "category": "Nightclub"}, 50, "ordinary"),
    ({"name": "Planned Parenthood", "category": "Shop"}, 50, "sensitive"),
    ({"name": "Gaylord Hotel"}, 50, "ordinary"),
    ({"category": "Residence", "public": True}, 0, "ordinary"),
    ({"category": "Homeless Shelter", "public": True}, 0, "sensitive"),
    ({"category": "Bar", "public": False}, 50, "private"),
    ({"category": "Bar", "sensitive": True}, 50, "sensitive"),
    ({"category": "Church", "sensitive": False}, 50, "ordinary"),
]


def named(private, sensitive):
    return "private" if private else "sensitive" if sensitive else "ordinary"


def class_of_label(label):
    busy, empty = privacy_class(label, visitors=1000), privacy_class(label)
    return named(*busy) if any(busy) else "vague" if empty.private else "open"


@pytest.mark.parametrize("taxonomy", TAXONOMIES)
def test_the_labels_of_public_taxonomies(taxonomy):
    expected = {label.strip(): guard for guard, labels in TAXONOMIES[taxonomy].items() for label in labels.split("|")}
    assert {label: class_of_label(label) for label in expected} == expected


def test_one_venue_and_a_table_get_the_same_classes():
    table = with_columns(pl.DataFrame([row for row, _, _ in ROWS], infer_schema_length=None), VENUE_SCHEMA)
    table = table.with_columns(established_visitors=pl.Series([visitors for _, visitors, _ in ROWS]))
    expected = [guard for _, _, guard in ROWS]
    assert [named(*privacy_class(**row, visitors=visitors)) for row, visitors, _ in ROWS] == expected
    assert list(map(named, *privacy_classes(table))) == expected


def test_new_accounts_do_not_make_a_venue_public():
    regulars = [(f"u{user}", f"cafe{venue}") for user in range(5) for venue in range(12)]
    visits = [*regulars, ("u0", "flat"), *((f"fake{user}", "flat") for user in range(20))]
    checkins = pl.DataFrame(visits, ["user", "venue"], orient="row").with_columns(lat=1.0, lon=1.0)
    venues = build_dataset(checkins).venues
    flat = venues.ids.find("flat")
    assert (venues.visitor_counts[flat], venues.established_visitors[flat]) == (21, 1)
    assert venues.ids.series.filter(venues.private).to_list() == ["flat"]


def test_own_words_are_added_and_outlast_their_file(tmp_path, monkeypatch):
    words = tmp_path / "words.toml"
    words.write_text('[private.ours]\nphrases = "staff lounge"\n[sensitive.ours]\nalways_names = "lodge no. 7"\n')
    monkeypatch.setenv(WORDS_VARIABLE, str(words))
    rows = [("a", "Staff Lounges", None), ("b", "Bar", "Lodge No. 7"), ("c", "Bar", "Lodge Nob 7"), ("d", "Home", None)]
    table = pl.DataFrame(rows, ["venue", "category", "name"], orient="row").with_columns(lat=1.0, lon=1.0)
    dataset = build_dataset(None, venues=table)
    assert privacy_class("Staff Lounge").private
    monkeypatch.delenv(WORDS_VARIABLE)
    assert not privacy_class("Staff Lounge").private
    for venues in (dataset.cold_venues, build_dataset(None, venues=dataset.tables().venues).cold_venues):
        assert list(map(named, venues.private, venues.sensitive)) == ["private", "sensitive", "ordinary", "private"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[secret.ours]", "no class 'secret'"),
        ('[private]\nphrases = "a"', r"\[private.ours\]"),
        ('[private.ours]\nphrase = "a"', "Did you mean 'phrases'"),
        ('[private.ours]\nphrases = ["a"]', "as one text"),
        ("not toml", "line 1"),
    ],
)
def test_a_mistake_in_own_words_is_an_error(tmp_path, monkeypatch, content, cause):
    (tmp_path / "words.toml").write_text(content)
    monkeypatch.setenv(WORDS_VARIABLE, str(tmp_path / "words.toml"))
    with pytest.raises(placewalk.InputError, match=cause):
        privacy_class("Bar")


def test_hardly_any_business_in_new_york_is_hidden(real_data):
    folder = real_data / "foursquare-nyc"
    venues = placewalk.load(folder / "checkins.tsv.gz", venues=folder / "venues.csv").venues
    categories = venues.table()["category"]
    is_business = categories.str.contains("Restaurant|Bar$|Shop$|Store$|Joint$|Place$|Caf|Hotel|Gym|Pub|Bakery|Deli")
    assert pl.Series(venues.private).filter(is_business).mean() <= 0.02
    assert pl.Series(venues.private).filter(categories.str.contains(r"Home \(|Residen|Housing")).all()
    assert all(kind_of(category) in TRAITS for category in categories.drop_nulls().unique())
