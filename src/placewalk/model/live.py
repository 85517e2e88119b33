"""The overlay on a fitted model: what has changed since the fit. It is read only while a block is assembled."""

from placewalk.arrays import Mask
from placewalk.data.dataset import Dataset
from placewalk.model.catalogue import Catalogue
from placewalk.query.assembly import Asker, World


class Live:
    def __init__(self, dataset: Dataset, privacy: bool, admitted: Mask | None) -> None:
        self.dataset = dataset
        self.world = World.of(dataset)
        # Replaced whole when a venue is added, so that a query in flight keeps a consistent one.
        self.catalogue = Catalogue(dataset.venues, dataset.unvisited, privacy, admitted)

    def asker(self, user_id: str, user: int) -> tuple[int, Asker | None]:
        """For an id and its fitted number: the number to ask under, and the person's visits and friends.

        These are None where the fitted ones are the whole truth. Venues have the catalogue's numbers, and a
        private one is among them only if the person was its visitor at the fit.
        """
        if user < 0 and (idle := self.dataset.idle_ids.find(user_id)) >= 0:
            return user, Asker.fitted(self.dataset, user)._replace(friends=self.dataset.idle_friends.row(idle))
        return user, None

    def knows(self, user_id: str) -> bool:
        """Whether someone with no fitted check-in is known all the same."""
        return self.dataset.idle_ids.find(user_id) >= 0
