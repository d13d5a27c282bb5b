"""What the command and the nodes share as programs: the log, and the signals that end them."""

import logging
import signal
from collections.abc import Callable
from time import monotonic

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PATIENCE = 3.0  # s between remarks on a long job

log = logging.getLogger("cartpole_mpc")


def start_log() -> None:
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)


def still_working(job: str) -> Callable[[], None]:
    """A function for a long job to call often. Now and then it says that the job goes on."""
    began = monotonic()
    due = began + PATIENCE

    def remark() -> None:
        nonlocal due
        if (now := monotonic()) >= due:
            due = now + PATIENCE
            log.info("still %s, after %.0f s", job, now - began)

    return remark
