import numpy as np
import pytest

from cartpole_mpc import InputError
from cartpole_mpc.control.modes import Cause, Stop
from cartpole_mpc.protocol.election import DISCOVERY, HEARTBEAT_PERIOD, SILENCE, Election, Heartbeat

BY_THE_GUARD = Stop.of(Cause.DEAD_MOTOR, "slider")


class Pair:
    """Two MRTs on a clock of ticks. A beat waits in the other's queue until that one runs."""

    def __init__(self, rng):
        self.now = 0.0
        self.elections = [Election(int(identity), 0.0, Stop()) for identity in rng.permutation(2)]
        self.queues = [[], []]

    def run(self, seconds, running=(0, 1)):
        for _ in range(round(seconds / HEARTBEAT_PERIOD)):
            for i in running:
                self.now += HEARTBEAT_PERIOD / len(running)
                while self.queues[i]:
                    self.elections[i].hear(Heartbeat.decode(self.queues[i].pop(0)), self.now)
                self.queues[1 - i].append(self.elections[i].beat(self.now).encode())
                assert len(self.leaders()) < 2
            self.now += HEARTBEAT_PERIOD * (not running)

    def leaders(self):
        return [i for i, election in enumerate(self.elections) if election.is_leader(self.now)]


@pytest.mark.parametrize("seed", range(10))
def test_whatever_stalls_one_commands_soon_and_never_two(seed):
    rng = np.random.default_rng(seed)
    pair = Pair(rng)
    pair.run(0.1)
    for _ in range(200):
        pair.run(rng.uniform(0, 0.1), running=[(), (0,), (1,), (1, 0)][rng.integers(4)])
        if rng.random() < 0.3:
            survivors = [(0,), (1,), (0, 1)][rng.integers(3)]
            pair.run(SILENCE + 3 * HEARTBEAT_PERIOD, survivors)
            assert len(pair.leaders()) == 1 and pair.leaders()[0] in survivors


def test_a_new_mrt_does_not_depose_the_leader_and_learns_of_a_stop():
    pair = Pair(np.random.default_rng(0))
    pair.run(DISCOVERY + 0.1, running=(0,))
    pair.elections[0].change(BY_THE_GUARD, pair.now)
    pair.elections[1] = Election(99, pair.now, Stop())
    pair.queues[1].clear()
    pair.run(DISCOVERY + 0.1)
    assert pair.leaders() == [0] and pair.elections[1].disabled == BY_THE_GUARD
    pair.elections[1].change(Stop(), pair.now)
    pair.run(0.02)
    assert pair.elections[0].disabled == Stop()


def test_a_stop_holds_although_its_mrt_has_not_yet_heard_the_other():
    pair = Pair(np.random.default_rng(0))
    for stop in BY_THE_GUARD, Stop(), BY_THE_GUARD, Stop():
        pair.run(0.1, running=(0,))
        pair.elections[0].change(stop, pair.now)
    pair.run(0.1, running=(0,))
    pair.elections[1].change(BY_THE_GUARD, pair.now)
    pair.run(0.1)
    assert [election.disabled for election in pair.elections] == [BY_THE_GUARD] * 2


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"sender": "x"}'])
def test_other_text_is_refused(text):
    with pytest.raises(InputError):
        Heartbeat.decode(text)
