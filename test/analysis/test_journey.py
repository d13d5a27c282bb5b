"""The verdict on a two-wheeler, from motions that are written out."""

import math

import numpy as np
import pytest

from cartpole_mpc import load_task
from cartpole_mpc.analysis.verdict import Verdict
from cartpole_mpc.protocol.health import OK, WARN, Health

TASK = load_task("balancer")
RADIUS, TRACK = 0.04, 0.17


def still(t):
    return 0.0


def judged(ahead=still, turn=still, pitch=still, asked=lambda t: None, reason=None):
    """Each is a function of time. `reason` is why the MRT waits, or "" while it tracks."""
    verdict = Verdict(TASK)
    for t in np.arange(0, 8, 0.02).tolist():
        if asked(t):
            verdict.drive(np.array(asked(t)))
        if reason:
            verdict.hear(health(reason(t)))
        wheels = [(ahead(t) + side * turn(t) * TRACK / 2) / RADIUS - pitch(t) for side in (-1, 1)]
        verdict.measure(t, [pitch(t), *wheels])
    return verdict


def health(reason):
    values = {"mode": "waiting" if reason else "tracking", "reason": reason}
    return Health("mrt_node", WARN if reason else OK, "", values)


def ramp(start, end, size):
    return lambda t: float(np.interp(t, [start, end], [0, size]))


def for_two_seconds(speed, turn):
    return lambda t: (speed, turn) if 1 <= t < 3 else (0, 0)


def test_a_steady_lean_is_standing_but_a_wobble_is_not():
    assert judged(pitch=ramp(0, 1, 0.15)).settled
    assert judged(pitch=lambda t: 0.15 * math.sin(8 * t)).failed
    assert judged(pitch=ramp(0, 1, 0.4)).failed  # as on a skid


def test_its_place_is_held_in_metres():
    assert judged(ahead=ramp(1, 2, 0.04)).settled
    drifted = judged(ahead=ramp(1, 2, 0.08))
    assert drifted.failed
    assert "It ended 0.08 m from its place, and turned by 0.00 rad." in drifted.findings()
    assert not any("swing" in line or "pole" in line for line in drifted.findings())


def test_after_a_drive_its_place_is_where_it_stopped():
    asked, driven = for_two_seconds(-0.4, 0), ramp(1.3, 3.3, -0.8)
    verdict = judged(ahead=driven, asked=asked)
    assert verdict.settled
    assert not verdict.findings()
    assert verdict.figures()["floor"]["x"] == pytest.approx(-0.8)
    assert judged(ahead=lambda t: driven(t) + ramp(7, 7.5, 0.08)(t), asked=asked).failed


@pytest.mark.parametrize(
    ("motion", "asked", "words"),
    [
        ({"ahead": ramp(1, 3, 0.4)}, for_two_seconds(0.4, 0), "It drove 0.40 m, where"),
        ({"turn": ramp(1, 3, -2)}, for_two_seconds(0, 1), "It turned -2.00 rad, where"),
        ({"ahead": ramp(1, 3, 0.8), "turn": ramp(1, 3, 1)}, for_two_seconds(0.4, 0), "It turned 1"),
        ({}, lambda t: (0.3 if t < 2 else -0.3 * (t < 4), 0), "It drove 0.00 m, where"),
    ],
    ids=["slow", "the wrong way", "veering", "not there and back"],
)
def test_a_drive_that_is_not_followed_fails(motion, asked, words):
    verdict = judged(**motion, asked=asked)
    assert verdict.failed
    assert verdict.headline().startswith("Did not drive as it was asked")
    assert [line[: len(words)] for line in verdict.findings()] == [words]


def test_a_command_lapses():
    verdict = judged(ahead=ramp(1, 2, 0.1), asked=lambda t: t == 1 and (0.2, 0))
    assert verdict.settled
    assert verdict.figures()["floor"]["asked"][0] == pytest.approx(0.1, abs=0.01)


def test_stood_up_elsewhere_after_a_fall_it_settles_and_the_fall_is_told():
    verdict = judged(ahead=ramp(2, 3, 1.0), pitch=lambda t: (t >= 2) * (1.5 - ramp(4, 5, 1.5)(t)))
    assert verdict.settled
    assert verdict.findings() == ["At 2.00 s it stopped balancing: it fell."]


def test_the_mrt_tells_of_a_pick_up_but_its_start_and_its_end_are_no_news():
    lifted = judged(reason=lambda t: "it was picked up" * (t >= 3))
    assert lifted.failed
    assert lifted.findings() == ["At 3.00 s it stopped balancing: it was picked up."]
    verdict = judged(reason=lambda t: "no policy yet" * (t < 0.5))
    verdict.hear(health("no measurements"))
    assert verdict.settled
    assert not verdict.findings()
