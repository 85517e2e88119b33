"""What a file of format 1 gains as it opens."""

import json
from pathlib import Path

from safetensors import safe_open

from placewalk.data.dataset import Dataset
from placewalk.data.ids import Vocabulary
from placewalk.model.migrations import StoredModel, migrated
from placewalk.serialisation import flatten, restore

RELEASED = Path(__file__).parents[1] / "released" / "1" / "tlorw.placewalk"


def test_the_new_privacy_classes_apply_and_no_index_changes():
    with safe_open(RELEASED, "numpy") as file:
        data = {name: file.get_tensor(name) for name in file.keys()} | {"dataset.timezone": None}  # noqa: SIM118
        settings = json.loads(file.metadata()["description"])["settings"]
    # That format kept lists and paths as they came, and guarded neither of these.
    categories = restore(Vocabulary, "dataset.venues.categories", data).series.to_list()
    public = data["dataset.venues.category"][~data["dataset.venues.private"]]
    home, church = sorted(set(public))[:2]
    categories[home], categories[church] = "Apartments, Home Services, Real Estate", "Community > Church"
    data |= flatten(Vocabulary.of(categories), "dataset.venues.categories")

    dataset = restore(Dataset, "dataset", migrated(StoredModel(settings, data, {}), 1).data)
    venues = dataset.venues
    assert venues.private.tolist() == (data["dataset.venues.private"] | (venues.category == home)).tolist()
    assert venues.sensitive.tolist() == (venues.category == church).tolist()
    assert venues.ids.series.equals(restore(Vocabulary, "dataset.venues.ids", data).series)
    assert venues.tie_rank.tolist() == data["dataset.venues.tie_rank"].tolist()
    assert dataset.checkins.venue is data["dataset.checkins.venue"]
    assert (venues.zones[0], len(dataset.feedback.user)) == ("America/New_York", 0)
