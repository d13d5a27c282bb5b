"""Swinging up rigs that differ from their URDF, with `identify` and with `mrt.adapt`.

python benchmarks/learning.py [identify] [adapt] [masses] [hour] [COUNT]

The plant is MuJoCo on the true rig, with encoders only. The controller gets only a sketch.

Targets: each random rig swings up inside its limits, of which --excite uses half. With mrt.adapt,
`cartpole` settles with its masses 80% off, and leans by 0.1 rad in an hour of pushes.
"""

import math
import multiprocessing
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from checks import at_least, at_most, expect, finish

from cartpole_mpc import Controller, Mode, load_task
from cartpole_mpc.errors import RunError
from cartpole_mpc.identify.fitter import Fitter
from cartpole_mpc.identify.identification import fit_whole
from cartpole_mpc.recording.log import Commands, Log
from cartpole_mpc.simulation.simulator import Simulator, asks_to_halt
from cartpole_mpc.task.export import export
from cartpole_mpc.task.rig import Rig
from cartpole_mpc.view.sweep_plot import sweep_page

PLOTS = Path("runs")
RATE = 200.0  # Hz
KINDS = ("effort", "voltage", "acceleration", "rotary")
FIRST_SEED = 1000


def urdf(rotary, base, arm, mass, length, travel):
    """A cart, or an arm of length `arm`, that carries a uniform rod."""
    moment = mass * length**2 / 12
    joint = f'type="prismatic"><limit lower="{-travel}" upper="{travel}"/>'
    inertial = f'<mass value="{base}"/>'
    if rotary:
        joint = f'type="revolute"><axis xyz="0 0 1"/><limit lower="{-travel}" upper="{travel}"/>'
        own = base * arm**2 / 12
        inertial += f'<origin xyz="0 {-arm / 2} 0"/><inertia ixx="{own}" iyy="0" izz="{own}"/>'
    return f"""<robot name="rig"><link name="stand"/>
    <joint name="drive" {joint}<parent link="stand"/><child link="base"/></joint>
    <link name="base"><inertial>{inertial}</inertial></link>
    <joint name="hinge" type="continuous"><axis xyz="0 1 0"/><origin xyz="0 {-arm * rotary} 0"/>
    <parent link="base"/><child link="pole"/></joint>
    <link name="pole"><inertial><origin xyz="0 0 {length / 2}"/><mass value="{mass}"/>
    <inertia ixx="{moment}" iyy="{moment}" izz="0"/></inertial></link></robot>"""


def random_rig(seed, kind, folder):
    """The true task, and the sketch's: each mass and length is off by up to a factor of two."""
    rng = np.random.default_rng(seed)
    rotary = kind == "rotary"
    base, length = np.exp(rng.uniform(np.log([0.3, 0.25]), np.log([5, 1.2])))
    mass = base * rng.uniform(0.08, 0.4)
    arm = length * rng.uniform(0.5, 0.9)
    travel = rng.uniform(2.0, 3.0) if rotary else length * rng.uniform(0.9, 1.8)
    true = np.array([base, arm, mass, length])
    sketched = true * 2 ** rng.uniform(-1, 1, 4)
    for name, numbers in ("true", true), ("sketch", sketched):
        (folder / f"{name}.urdf").write_text(urdf(rotary, *numbers.tolist(), travel))

    pace = math.sqrt(1.5 * 9.81 / length)
    effort = 9.81 * ((base / 3 + mass) * arm if rotary else base + mass) * rng.uniform(0.5, 1.2)
    speed = pace * (1 if rotary else length)
    drive = {"max_effort": effort}
    unknown = {
        "friction": effort * rng.uniform(0, 0.08),
        "damping": effort / speed * rng.uniform(0, 0.2),
    }
    if kind == "voltage":  # it runs free at `speed`
        k = 12 / speed
        drive = {"max_voltage": 12, "torque_constant": k, "resistance": 12 * k / (1.5 * effort)}
        unknown |= {"dead_band": rng.uniform(0, 1.5), "lag": rng.uniform(0, 0.08) / pace}
    elif kind == "acceleration":
        drive = {"max_acceleration": 9.81 * rng.uniform(0.5, 1.2), "max_velocity": 0.5 * speed}
    keys = {f"joints.drive.{leaf}": value for leaf, value in drive.items()} | {"mrt.rate": RATE}
    plant = {f"joints.drive.{leaf}": value for leaf, value in unknown.items()}
    weight = mass * 9.81 * length / 2
    plant |= {
        "joints.hinge.friction": weight * rng.uniform(0, 0.004),
        "joints.hinge.damping": weight / pace * rng.uniform(0, 0.02),
        "plant.delay": rng.uniform(0, 0.2) / pace,
        "plant.measure_velocity": False,
        "plant.joints.drive.resolution": math.tau / 4096 if rotary else 1e-4,
        "plant.joints.hinge.resolution": math.tau / 4096,
    }
    return load_task(folder / "true.urdf", keys | plant), folder / "sketch.urdf", keys


def drive(true, controller, duration):
    """The times, the true positions, the readings and the commands, until a stop."""
    simulator = Simulator(true)
    rows = []
    while simulator.time < duration and controller.mode is not Mode.STOPPED:
        t, reading, _ = simulator.measurement
        command = controller.step(t, reading)
        rows.append([t, *simulator.plant.state[:2], *reading, *command])
        simulator.step(command, asks_to_halt(command, controller.setpoint.velocity))
    table = np.array(rows)
    return table[:, 0], table[:, 1:3], table[:, 3:5], table[:, 5]


def swing_up(true, task):
    """What went wrong, or "". It has 45 time constants, and must be up for the last 8."""
    time_constant = 1 / Rig.from_task(true).scales.frequency
    controller = Controller(task)
    t, q, _, _ = drive(true, controller, 45 * time_constant)
    travel = next(iter(true.joints.values())).max_position
    if abs(q[:, 0]).max() > travel:
        return "passed its limit"
    if controller.mode is Mode.STOPPED:
        return controller.reason
    tilt = np.remainder(q[t > 37 * time_constant, 1] + math.pi, math.tau) - math.pi
    return "" if abs(tilt).max() < 0.05 else "not up"


def with_identify(seed):
    kind = KINDS[seed % len(KINDS)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        true, sketch, keys = random_rig(seed, kind, folder)
        exciter = Controller(load_task(sketch, keys | {"mrt.excite": True}))
        t, q, readings, commands = drive(true, exciter, 20)
        share = abs(q[:, 0]).max() / true.joints["drive"].max_position
        if "is over" not in exciter.reason:
            return kind, exciter.reason, share
        task = load_task(sketch, keys)
        log = Log("", t, readings, {"drive": Commands(t, commands)})
        try:
            found = fit_whole(Fitter(task, [log]))
        except RunError as error:
            return kind, str(error), share
        values = {value.name: value.after for value in found.values}
        unknowns, theta, _ = found.estimate
        export(folder / "fit", task, unknowns.model(theta), values)
        return kind, swing_up(true, load_task(folder / "fit/task.yaml", {"mrt.guard": True})), share


def with_adapt(seed):
    kind = KINDS[seed % 3]
    with tempfile.TemporaryDirectory() as name:
        true, sketch, keys = random_rig(seed, kind, Path(name))
        return kind, swing_up(
            true, load_task(sketch, keys | {"mrt.adapt": True, "mrt.guard": True})
        )


def tally(name, results):
    good = Counter(kind for kind, failure, *_ in results if not failure)
    print(f"{name}: {good.total()} of {len(results)} swung up inside the limits; {dict(good)}")
    for seed, (kind, failure, *_) in enumerate(results, start=FIRST_SEED):
        expect(not failure, f"seed {seed}, {kind}: {failure}")


def with_mass_error(error, seed, option):
    keys = {"mrt.rate": RATE, "plant.seed": seed, "plant.mass_error": error}
    keys |= {f"plant.joints.{joint}.position_spread": 0.3 for joint in ("slider", "hinge")}
    task = load_task("cartpole", keys | ({option: True} if "." in option else {}))
    simulator = Simulator(task)
    controller = Controller(task)
    since = 0.0
    inside = True
    while simulator.time < 15:
        t, q, v = simulator.measurement
        simulator.step(controller.step(t, q, v))
        inside &= abs(q[0]) <= 1
        since = t if abs(math.remainder(q[1], math.tau)) > 0.05 else since
    settled = inside and since < 14.5
    return {"plant.mass_error": error, "with": option, "settled": settled, "settle_time": since}


def masses(pool):
    errors = (0.15, 0.3, 0.4, 0.5, 0.6, 0.8)
    options = ("neither", "mrt.estimator", "mrt.adapt")
    cases = [(error, seed, option) for option in options for error in errors for seed in range(6)]
    rows = pool.starmap(with_mass_error, cases)
    for option in options:
        counts = Counter(
            row["plant.mass_error"] for row in rows if row["settled"] and row["with"] == option
        )
        print(f"with {option}, of 6: {[counts[error] for error in errors]}")
        if option == "mrt.adapt":
            at_least("the number that settled", counts.total(), 6 * len(errors))
    PLOTS.mkdir(exist_ok=True)
    (PLOTS / "robustness_mass.html").write_text(sweep_page(["plant.mass_error", "with"], rows))


def hour():
    """The imperfect bundled cart-pole, with a push every five minutes."""
    keys = {"mrt.adapt": True, "mrt.rate": 100, "mpc.rate": 50}
    task = load_task("cartpole_rig", keys | {"plant.push_times": list(range(60, 3600, 300))})
    simulator = Simulator(task)
    controller = Controller(task)
    worst = 0.0
    early = {}
    while simulator.time < 3600:
        t, q, v = simulator.measurement
        simulator.step(controller.step(t, q, v))
        if t >= 30:
            early = early or controller.learnt
            worst = max(worst, abs(math.remainder(q[1], math.tau)))
    print(f"an hour: the pole leaned {worst:.3f} rad at most. After 30 s, and at the end:")
    for name, value in controller.learnt.items():
        print(f"  {name}: {early[name]:.4g}, {value:.4g}")
    at_most("the lean (rad)", worst, 0.1)


if __name__ == "__main__":
    words = sys.argv[1:] or ["identify", "adapt", "masses", "hour"]
    seeds = range(FIRST_SEED, FIRST_SEED + (int(words[-1]) if words[-1].isdigit() else 100))
    with multiprocessing.Pool() as workers:
        if "identify" in words:
            results = workers.map(with_identify, seeds, chunksize=1)
            tally("identify", results)
            used = max(share for *_, share in results)
            print(f"  --excite used at most {used:.0%} of the travel")
            at_most("that share", used, 0.5)
        if "adapt" in words:
            tally("mrt.adapt", workers.map(with_adapt, seeds, chunksize=1))
        if "masses" in words:
            masses(workers)
    if "hour" in words:
        hour()
    finish()
