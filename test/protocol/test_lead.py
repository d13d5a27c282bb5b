import numpy as np
import pytest

from cartpole_mpc import InputError
from cartpole_mpc.protocol.lead import BEAT_PERIOD, DISCOVERY, SILENCE, Beat, Lead


class Pair:
    """Two MRTs on a clock of ticks. A beat waits in the other's queue until that one runs."""

    def __init__(self, rng):
        self.now = 0.0
        self.leads = [Lead(int(identity), 0.0, "") for identity in rng.permutation(2)]
        self.queues = [[], []]

    def run(self, seconds, running=(0, 1)):
        for _ in range(round(seconds / BEAT_PERIOD)):
            for i in running:
                self.now += BEAT_PERIOD / len(running)
                while self.queues[i]:
                    self.leads[i].hear(Beat.decode(self.queues[i].pop(0)), self.now)
                self.queues[1 - i].append(self.leads[i].beat(self.now).encode())
                assert len(self.leaders()) < 2
            self.now += BEAT_PERIOD * (not running)

    def leaders(self):
        return [i for i, lead in enumerate(self.leads) if lead.holds(self.now)]


@pytest.mark.parametrize("seed", range(10))
def test_whatever_stalls_one_commands_soon_and_never_two(seed):
    rng = np.random.default_rng(seed)
    pair = Pair(rng)
    pair.run(0.1)
    for _ in range(200):
        pair.run(rng.uniform(0, 0.1), running=[(), (0,), (1,), (1, 0)][rng.integers(4)])
        if rng.random() < 0.3:
            survivors = [(0,), (1,), (0, 1)][rng.integers(3)]
            pair.run(SILENCE + 3 * BEAT_PERIOD, survivors)
            assert len(pair.leaders()) == 1 and pair.leaders()[0] in survivors


def test_a_new_mrt_leaves_the_lead_where_it_is_and_learns_of_a_stop():
    pair = Pair(np.random.default_rng(0))
    pair.run(DISCOVERY + 0.1, running=(0,))
    pair.leads[0].change("by the guard")
    pair.leads[1] = Lead(99, pair.now, "")
    pair.queues[1].clear()
    pair.run(DISCOVERY + 0.1)
    assert pair.leaders() == [0] and pair.leads[1].disabled == "by the guard"
    pair.leads[1].change("")
    pair.run(0.02)
    assert pair.leads[0].disabled == ""


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"sender": "x"}'])
def test_other_text_is_refused(text):
    with pytest.raises(InputError):
        Beat.decode(text)
