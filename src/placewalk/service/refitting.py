"""Merging the recorded writes, and what the followed tables hold now, into a new model file."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.live.events import Event, digest, now
from placewalk.live.writes.checkins import CheckIn
from placewalk.live.writes.people import EraseUser
from placewalk.model.binding import binding_to
from placewalk.model.file import FileReplaced, binding_of, model_id
from placewalk.model.model import Model, fit, open_model
from placewalk.parallel.context import Progress, no_progress
from placewalk.service.following.tables import READ_TIME_LABEL, FollowedTables
from placewalk.service.model_version import ModelVersion
from placewalk.service.policy import Policy
from placewalk.service.quality.reports import last_experiment
from placewalk.service.swaps import gate
from placewalk.service.swaps.last_good import existing_store, keep_as_last_good, last_good_path, open_served
from placewalk.service.swaps.weights import forget_comparison, with_better_weights
from placewalk.storage.schema import EVENTS, STATE
from placewalk.storage.store import EventStore

log = logging.getLogger("placewalk")


def refit_file(
    path: Path,
    out: Path,
    database: str | None = None,
    progress: Progress = no_progress,
    *,
    policy: Policy | None = None,
    compare_weights: bool = False,
) -> Model:
    """Refits a served model, while its service runs or not, and returns the new model.

    If `out` is the file itself, its last good copy and the files of variants are renewed too, so that no file of the
    service holds an erased person.

    Raises:
        InputError: A file, the database or a followed table cannot be used, or a newer model has landed at `out`.
    """
    policy = policy or Policy()
    with existing_store(path, database) as store:
        if out.resolve() == Path(store.name).resolve():
            raise InputError(f"{out} is the database of writes, and would be overwritten. Choose another --out.")
        refit = Refit(store, policy, progress, compare_weights)
        if out.resolve() != path.resolve():
            if policy.drop_checkins:
                raise InputError("With --out the served model would lack the dropped check-ins. Leave one option out.")
            model = refit.write(path, out)
        else:
            model, is_good = refit.renew(path)
            for file in _variant_files(store, path):
                is_good &= refit.renew(file)[1]
            if policy.drop_checkins and is_good:
                dropped = store.drop_checkins(model.live, followed_only=policy.follow is not None)
                log.info(f"Dropped {dropped:,} check-ins from the database, as the model holds them.")
        if refit.met_erasures:
            store.vacuum()
    return model


@dataclass
class Refit:
    """Refits model files from one database."""

    store: EventStore
    policy: Policy
    progress: Progress = no_progress
    compare_weights: bool = False
    allow_gaps: bool = False
    met_erasures: bool = False

    def renew(self, path: Path) -> tuple[Model, bool]:
        """Refits a file in place, and returns the model and whether the gate passes it.

        If it does, it becomes the last good copy. If not, that copy is refitted by itself, from the log alone.
        """
        model, last_good = self.write(path, path), last_good_path(path)
        if not last_good.exists() or model_id(last_good) == model.id:  # A running service may be quicker.
            return model, True
        if not (problems := self._problems(model, last_good)):
            keep_as_last_good(path, str(model.id))
            return model, True
        log.warning(f"The service will refuse {path}, and go on with a refit of its last good model. {problems}")
        with suppress(FileReplaced):
            self.write(last_good, last_good, reread=False)
        return model, False

    def write(self, path: Path, out: Path, reread: bool = True) -> Model:
        """Refits one file into another, unless a different model lands there meanwhile."""
        replacing_id = model_id(out)
        old = open_served(path, self.store)
        if (
            self.policy.follow
            and READ_TIME_LABEL in old.labels
            and model_id(last_good_path(path)) not in (None, old.id)
        ):
            # The file was refused as a refit from broken tables, and has lost the details of the venues that went.
            old = open_served(last_good_path(path), self.store)
        labels = dict(old.labels)
        if self.policy.follow and reread:
            labels[READ_TIME_LABEL] = now()
            model, position = self._from_tables(old, self.policy.follow)
        else:
            position = ModelVersion(old, self.store, allow_gaps=self.allow_gaps).last
            self.met_erasures |= bool(old.live.erasures)
            model = old.refit(progress=self.progress)
        model.labels, model.binding = labels, binding_to(self.store)
        model.live.ledger = self.store.checkpoint(model.live.ledger, position)
        forget_comparison(model)
        if self.compare_weights:
            model = with_better_weights(model, old)
        model.save(out, replacing_id=replacing_id)
        return model

    def _from_tables(self, old: Model, tables: FollowedTables) -> tuple[Model, int]:
        """Returns a model of the tables as they are now with the writes that came over HTTP, and its place in the log.

        The log is read first. So every row that it has from the tables is in them still, or was deleted by the app.
        """
        self.store.resume(old.live, allow_gaps=True)
        position, posted = 0, []
        while (batch := self.store.read(position)).writes:
            position = batch.last
            posted += [event for event in batch.writes if not event.followed or _is_unplaced(event, old)]
        dataset = tables.reread(old.dataset)
        # Any quick method can merge the writes, and the model's own is then fitted once.
        merging = fit(dataset, "popular", seed=old.state.seed, privacy=old.privacy, defaults=old.defaults)
        self.store.resume(merging.live, allow_gaps=self.allow_gaps or not self._has_dropped_posted_checkins())
        merging.commit(list(_earlier_erasures(old, dataset)))
        merging.commit([event for event in posted if not event.followed or _is_unplaced(event, merging)])
        self.met_erasures |= any(digest(user) not in old.live.ledger.erasures for user in merging.live.erasures)
        return merging.refit().fit_another(old.method, progress=self.progress), position

    def _has_dropped_posted_checkins(self) -> bool:
        with self.store.connection() as connection:
            samples = connection.execute(sa.select(STATE.c.samples)).scalar_one()
            return bool(
                connection.scalar(sa.select(sa.exists().where(EVENTS.c.number.in_(samples), ~EVENTS.c.followed)))
            )

    def _problems(self, model: Model, last_good: Path) -> str | None:
        try:
            old = ModelVersion(open_model(last_good, database=False), self.store, allow_gaps=True).model
        except InputError:
            return None  # A damaged copy is worth nothing.
        if old.privacy and not model.privacy and not self.policy.allow_no_privacy:
            return "It was fitted with privacy off."
        return gate.problems_of(gate.compare(model, old)) if self.policy.gate else None


def _is_unplaced(event: Event, model: Model) -> bool:
    """Says whether a check-in has no position and an unknown venue. `load` leaves it out, so it waits in the log."""
    return event.type == CheckIn.type and event.lat is None and model.live.catalogue.find(event.venue) < 0


def _earlier_erasures(old: Model, dataset: Dataset) -> Iterator[Event]:
    """Yields the erasures that the old model holds, some of which may be from before it was first served."""
    if old.live.ledger.erasures:
        for user in (*dataset.user_ids.series, *dataset.inactive_user_ids.series):
            if erasure := old.live.people.erasure_of(user):
                yield Event(EraseUser.type, erasure.until, user, recorded=erasure.recorded)


def _variant_files(store: EventStore, served: Path) -> list[Path]:
    """Returns the files of the last experiment's variants that are on this machine, and still this database's."""
    experiment = last_experiment(store)
    files = {variant.file.resolve() for variant in experiment.variants if variant.file} if experiment else set()
    bindings = {file: binding_of(file) for file in files - {served.resolve()}}
    return sorted(file for file, binding in bindings.items() if binding and binding.identity == store.identity)
