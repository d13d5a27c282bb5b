"""A file that says that an MRT on this machine runs a rig. This imports no ROS.

The MPC's backup may lag behind a stop, and does not age. This file is gone before a stop is
confirmed, and grows old once its MRT has died.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from time import time

LIFETIME = 15.0  # s, enough for a restart; after that, nobody expects the rig to move
FOLDER = Path("/dev/shm")  # in memory, so the control loop never waits for a disk


class RunningMark:
    """If the file cannot be written, the rig merely stays disabled after a restart."""

    def __init__(self, rig: str) -> None:
        self.path = FOLDER / f"cartpole-mpc-{os.getuid()}-{zlib.crc32(rig.encode())}"

    @property
    def is_fresh(self) -> bool:
        try:
            return 0 <= time() - self.path.stat().st_mtime < LIFETIME
        except OSError:
            return False

    def renew(self) -> None:
        with suppress(OSError):
            self.path.touch()

    def remove(self) -> None:
        with suppress(OSError):
            self.path.unlink()
