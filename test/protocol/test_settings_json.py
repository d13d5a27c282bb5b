import json
import math

import pytest
from helpers import (
    calls,
    long_target,
)
from numpy.testing import assert_array_equal

from cartpole_mpc import InputError, Target, load_task
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.protocol.settings import Decoder, encode


@pytest.fixture
def ours():
    return Settings.initial(load_task())


@pytest.fixture
def theirs():
    target = Target([0, 1 / 3], [[0, 0, 0, 0], [0.1, 0.2, 0.3, 0]], events=[1 / 3])
    return Settings.initial(load_task()).tuned({"joints.slider.max_effort": 2}).aimed(target)


def test_settings_read_back_exactly(ours, theirs):
    copy = Decoder()(ours, encode(theirs))
    assert (copy.revision, copy.changes) == (2, theirs.changes)
    assert copy.task.values == theirs.task.values
    assert copy.rig.command_limits.upper == [2]
    for name in ("times", "states", "events"):
        assert_array_equal(getattr(copy.target, name), getattr(theirs.target, name))
    assert encode(copy) == encode(theirs)


def test_their_changes_replace_ours(ours, theirs):
    tuned = ours.tuned({"joints.slider.position_weight": 30})
    assert Decoder()(tuned, encode(theirs)).task.values == theirs.task.values


@pytest.mark.parametrize("text", ["", "[]", "null", "{}", "[" * 100_000], ids=range(5))
def test_other_text_is_refused(ours, text):
    with pytest.raises(InputError, match="not the JSON"):
        Decoder()(ours, text)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"robot": 7}, "another robot"),
        ({"revision": -1}, "not the JSON"),
        ({"revision": math.inf}, "not the JSON"),
        ({"changes": {"mpc.steps": 5}}, "cannot change"),
        ({"target": {"times": [0], "states": [[0, math.nan, 0, 0]]}}, "not the JSON"),
        ({"target": {"times": [0], "states": [[0, 0]]}}, "must have shape"),
    ],
)
def test_damaged_settings_are_refused_each_time(ours, theirs, damage, message):
    decoder = Decoder()
    decoder(ours, encode(theirs))
    text = json.dumps(json.loads(encode(theirs)) | damage)
    for _ in range(2):
        with pytest.raises(InputError, match=message):
            decoder(ours, text)


def test_settings_are_encoded_once_however_often_they_are_sent(ours):
    settings = ours.aimed(long_target())
    assert calls(lambda: [encode(settings) for _ in range(5)])["dumps"] == 1
    assert json.loads(encode(settings.tuned({"joints.slider.max_effort": 2})))["revision"] == 2


def test_a_text_is_decoded_once_however_often_it_comes(ours, theirs):
    decoder = Decoder()
    text = encode(ours.aimed(long_target()))
    copies = [text.encode().decode() for _ in range(5)]  # as each message has its own
    assert calls(lambda: [decoder(ours, copy) for copy in copies])["from_json"] == 1
    assert decoder(ours, encode(theirs)).revision == theirs.revision
