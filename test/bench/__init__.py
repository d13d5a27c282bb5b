"""One bench for tests and benchmarks: plants apart from the model, faults, and one closed loop.

bench = Bench(DC_CART, faults=[faults.Frozen(joint=1, at=4.0)])
trace = bench.run(until=6.0)
"""

from bench import faults
from bench.loop import Bench, Trace, encoder_keys
from bench.machines import (
    CARTPOLE,
    DC_CART,
    ROTARY,
    SMALL_CART,
    SMALL_STEPPER,
    STEPPER,
    Machine,
    random_machine,
    sticky_cart,
)

__all__ = [
    "CARTPOLE",
    "DC_CART",
    "ROTARY",
    "SMALL_CART",
    "SMALL_STEPPER",
    "STEPPER",
    "Bench",
    "Machine",
    "Trace",
    "encoder_keys",
    "faults",
    "random_machine",
    "sticky_cart",
]
