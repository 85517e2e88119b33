"""Starting and stopping the background jobs."""

import threading

from placewalk.service.jobs.follower import Follower
from placewalk.service.jobs.outcomes import OutcomeTracker
from placewalk.service.jobs.scheduled_refit import ScheduledRefit
from placewalk.service.manager import ModelManager, repeating

_STOP_WAIT_S = 5.0


class Jobs:
    """Runs each job that the policy asks for in a thread of the first worker."""

    def __init__(self, manager: ModelManager, interval_s: float = 1.0) -> None:
        self._stopping = threading.Event()
        steps = []
        if manager.peers.is_first:
            steps.append(OutcomeTracker(manager).step)  # Lists must expire even after measuring is turned off.
            if manager.policy.follow:
                steps.append(Follower(manager, manager.policy.follow, self._stopping, interval_s).step)
            if manager.policy.refit_every_s:
                steps.append(ScheduledRefit(manager, manager.policy.refit_every_s, self._stopping).step)
        self._threads = [repeating(step, interval_s, self._stopping) for step in steps]

    def start(self) -> None:
        """Starts the jobs. The manager must be ready."""
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Stops the jobs, which gives up their leases and ends a refit that is running."""
        self._stopping.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(_STOP_WAIT_S)
