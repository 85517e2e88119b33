"""Merging the writes into a folder's regions, one after another."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from placewalk.data.dataset import Dataset
from placewalk.live.ledger import Ledger
from placewalk.live.merge import merge
from placewalk.model.file import Binding, FileReplaced, model_id
from placewalk.model.model import Model, fit
from placewalk.parallel.context import Context
from placewalk.regions.index import new_parts, region_path
from placewalk.regions.making.census import Census, Survey, with_standing
from placewalk.regions.router import Router


def write_refit(
    router: Router,
    folder: Path,
    context: Context,
    binding: Binding | None,
    checkpoint: Callable[[Ledger], Ledger] = lambda ledger: ledger,
) -> None:
    """Writes the regions with all their writes to a folder, which may be their own. The borders stay as they are.

    `checkpoint` marks each region's ledger with its place in a database's log. No write may come meanwhile.
    """
    old, layout, count = router.index.description, router.layout, len(router.layout.boxes)
    with new_parts(folder) as parts, TemporaryDirectory(dir=parts) as scratch:
        if folder.resolve() == router.folder and model_id(folder) != router.index.id:
            raise FileReplaced(f"Other regions have replaced {folder} meanwhile, and are kept. Start again from those.")
        census = Census(parts, Path(scratch))
        # Each region is merged twice, since who is established depends on them all and only one fits in memory.
        for region in context.rounds("Surveying regions", count):
            _, dataset, _ = _merged(router, region)
            census.add(Survey.of(dataset, layout, region, old.settings["privacy"]))
            census.add_friends(dataset.tables().friends)
        for _ in census.write_taste():
            pass
        for region in context.rounds("Fitting regions", count):
            model, dataset, ledger = _merged(router, region)
            settings: dict[str, Any] = {"seed": model.state.seed, "privacy": model.privacy, "threads": context.threads}
            state = fit(with_standing(dataset, census.least_experience), model.method, **settings).state
            ledger = checkpoint(ledger)
            Model(model.method, state, model.privacy, model.defaults, ledger).save(region_path(parts, region))
        place = {"position": ledger.position, "checkpoint": ledger.checkpoint}
        index = census.index(layout, settings=old.settings, timezone=old.timezone, **place)
        index._replace(binding=binding).write(folder)


def _merged(router: Router, number: int) -> tuple[Model, Dataset, Ledger]:
    """Opens the region afresh, so that it keeps the taste of those who have checked in, and not of all who asked."""
    region = router.fresh(number)
    live = region.model.live
    router.introduce(region, map(live.user_id, list(live.recorded.by_user)))
    return region.model, *merge(live)
