"""The highest count and step rates that the sketch holds on an Uno, emulated by simavr.

python benchmarks/firmware.py

Both encoders turn at once and evenly, while it sends its lines and takes commands at 200 Hz.
The load is that of two bridges and an MPU-6050. simavr's I²C bus is too quick, so the time of its
bytes at 400 kHz is added.

Targets: 45,000 counts a second, and 50,000 steps a second that are even to 30 us.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from bench.boards import PERIOD, framed, unframed
from bench.uno import BALANCER, CLOCK, Uno
from checks import at_least, at_most, finish

PERIODS = 40
TICK = 2e-5  # s


def holds(block, command, count_rates):
    """Whether every count, step and line is there. Also the spread of the steps' gaps, in s."""
    uno = Uno(**block)
    uno.run(0.07)
    for k in range(1, PERIODS + 1):
        uno.send(framed(f"c {command}"))
        counts = [round(rate * k * PERIOD) for rate in count_rates]
        uno.run(PERIOD, counts)
        if k == 5:
            uno.receive()
            uno.wires.longest_gap, uno.wires.shortest_gap, steps = 0, CLOCK, uno.wires.steps
    rate = (uno.wires.steps - steps) / ((PERIODS - 5) * PERIOD)
    spread = (uno.wires.longest_gap - uno.wires.shortest_gap) / CLOCK
    on_time = len(unframed(uno.receive())) >= PERIODS - 7
    uno.run(0.08)
    first, second = map(int, unframed(uno.receive())[-1][3:5])
    if block.get("MOTOR") == "STEPPER":
        counts[0] = uno.wires.steps
        on_time &= abs(rate / command - 1) < 0.02
    return on_time and [first, second] == counts, spread


def load():
    """s from the first byte on the bus until the line begins."""
    uno = Uno(**BALANCER)
    uno.run(0.1)
    uno.run(1.0, (-12_000, -12_000))
    uno.send(framed("r 50"))  # so that the last line has gone
    uno.run(0.05)
    uno.receive()
    while not uno.receive().endswith(b"\n"):
        uno.run(TICK)
    uno.wires.bus_bytes = ticks = 0
    while not uno.wires.received:
        uno.run(TICK)
        ticks += uno.wires.bus_bytes > 0
    return ticks * TICK + uno.wires.bus_bytes * 9 / 400e3


def highest(passes):
    rate = 5000
    while rate < 200_000 and passes(rate + 5000):
        rate += 5000
    return rate


if __name__ == "__main__":
    both = highest(lambda rate: holds({}, 5000, (rate, 0.9 * rate))[0])
    print(f"a bridge and two encoders: {both} and {0.9 * both:.0f} counts a second at once")
    stepper = {"MOTOR": "STEPPER", "SENSOR_1": "STEPS"}
    steps = highest(lambda rate: holds(stepper, rate, (0, 10_000))[0])
    spread = holds(stepper, steps, (0, 10_000))[1]
    print(f"a stepper: {steps} steps a second beside 10000 counts, even to {1e6 * spread:.0f} us")
    wheels = highest(lambda rate: holds(BALANCER, "-5000 -5000", (-rate, -0.9 * rate))[0])
    print(f"two bridges and an IMU: {wheels} counts a second, and {1e3 * load():.1f} ms to measure")
    at_least("the rate of counts", both, 45_000)
    at_least("the rate of steps", steps, 50_000)
    at_most("the steps' spread (us)", 1e6 * spread, 30)
    finish()
