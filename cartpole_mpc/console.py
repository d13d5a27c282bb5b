"""What the command and the nodes share as programs: the log, and the signals that end them."""

import logging
import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

log = logging.getLogger("cartpole_mpc")


def start_log() -> None:
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
