import gc
import weakref
from dataclasses import replace

import numpy as np

from cartpole_mpc import load_task, observation
from cartpole_mpc.control.settings import Settings
from cartpole_mpc.model.symbolic import Evaluator
from cartpole_mpc.task.rig import Rig


def test_many_rigs_in_use_derive_nothing_again_and_are_freed_afterwards(monkeypatch):
    task = load_task("dc_cart", {"mrt.adapt": True})
    many = [Settings.initial(task.changed({"plant.seed": seed})) for seed in range(10)]

    def use(settings):
        observation(settings.task, np.zeros(4))
        return replace(settings, learnt=settings.learnt + 0.1).p

    first = list(map(use, many))
    with monkeypatch.context() as patch:
        patch.delattr(Rig, "from_task")
        patch.setattr(Evaluator, "__init__", None)
        assert np.array_equal(list(map(use, many)), first)

    last = weakref.ref(many.pop().task)
    gc.collect()
    assert last() is None
