"""Compiles the kernels that a service of the default method needs, by doing what one does on a small simulated city."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import placewalk
from placewalk.datasets.simulated import CENTRE
from placewalk.service.manager import ModelManager
from placewalk.service.refitting import refit_file

with TemporaryDirectory() as folder:
    path = Path(folder, "city.placewalk")
    placewalk.fit(placewalk.load(*placewalk.simulate_city(users=300, venues=400))).save(path)
    with closing(ModelManager(path)) as manager:
        manager.start()
        model = manager.version.model
        user, other = model.dataset.user_ids[0], model.dataset.user_ids[1]
        venue = model.recommend(user, CENTRE)[0].venue
        manager.check_in(user, venue)
        manager.add_venue("new", CENTRE, category="Bakery")
        manager.erase_user(other)
        model.recommend_many({"user": [user, None]})
    refit_file(path, path, compare_weights=True)
