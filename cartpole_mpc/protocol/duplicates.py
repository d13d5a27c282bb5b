"""Telling two publishers of a topic from one."""

from collections import deque

EVENTS = 6
WINDOW = 1.0  # s
BLIND = (
    "the check for two drivers or two MRTs is off, as this middleware does not number its messages;"
    " Fast DDS does"
)


class DuplicateDetector:
    """Each publisher numbers its own messages, so with two the numbers keep stepping back.

    A restart steps back only once. ROS's graph cannot tell, as it lists a killed node for long.
    """

    def __init__(self) -> None:
        self.is_blind = False  # a message has come with no number
        self._last = -1
        self._steps_back: deque[float] = deque(maxlen=EVENTS)

    def heard(self, sequence_number: int | None, now: float) -> bool:
        """Take a message's number, if the middleware gives one. True if two publish."""
        if sequence_number is None:
            self.is_blind = True
            return False
        steps_back = sequence_number <= self._last
        self._last = sequence_number
        if not steps_back:
            return False
        self._steps_back.append(now)
        return len(self._steps_back) == EVENTS and now - self._steps_back[0] < WINDOW
