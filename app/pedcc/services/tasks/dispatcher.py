"""Tell the workers of waiting tasks: at once when one is queued, and on a timer for any that were lost."""

from collections.abc import Callable

from pedcc.registry.leases import Leases
from pedcc.services.periodic import PeriodicJob


class Dispatcher:
    """Safe to run in every process at once."""

    def __init__(
        self, leases: Leases, offer: Callable[[int], None], seconds: float, on_pass: Callable[[], None] = lambda: None
    ) -> None:
        """`offer` tells the workers how many tasks are waiting. `on_pass` is called whenever the registry answered."""
        self._leases = leases
        self._offer = offer
        self._on_pass = on_pass
        self._job = PeriodicJob("dispatcher", self._offer_waiting, seconds)

    def dispatch(self) -> None:
        """It returns at once, so a frozen broker holds up no request."""
        self._job.nudge()

    def stop(self) -> None:
        self._job.stop(patience=1)

    def _offer_waiting(self) -> None:
        self._leases.recover()
        self._on_pass()
        if waiting := self._leases.claimable():
            self._offer(waiting)
