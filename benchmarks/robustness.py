"""How often it swings up: from random starts, on random rigs, and on imperfect plants.

python benchmarks/robustness.py [starts] [rigs] [faults] [delays]

Targets: each run settles inside the rail. Of the delays, that holds for a stated one up to 0.3 s.
"""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from checks import at_least, finish
from tqdm import tqdm

from cartpole_mpc.simulation.sweep import Case, grid, sweep
from cartpole_mpc.view.sweep_plot import sweep_page

PLOTS = Path("runs")
ENCODERS = {
    "plant.measure_velocity": False,
    "plant.joints.slider.resolution": 1e-4,
    "plant.joints.hinge.resolution": math.tau / 4096,
}
IMPERFECT = ENCODERS | {"plant.mass_error": 0.15, "plant.joints.slider.steady_effort": 0.4}
START = {f"plant.joints.{joint}.position_spread": 0.3 for joint in ("slider", "hinge")}


def run(cases):
    return [
        row for _, row in sorted(tqdm(sweep(cases), total=len(cases), leave=False, disable=None))
    ]


def good(row):
    return row["settled"] and row["limit_excess"] == 0


def summarise(name, rows):
    times = [row["settle_time"] for row in rows if good(row)] or [math.nan]
    print(f"{name}: {sum(map(good, rows))} of {len(rows)} settled inside the rail;", end=" ")
    print(f"median {np.median(times):.2f} s, slowest {max(times):.2f} s", flush=True)
    at_least("the number that settled", sum(map(good, rows)), len(rows))


def starts(count=1000):
    spread = {
        "slider.position": 0.5,
        "hinge.position": math.pi,
        "slider.velocity": 0.5,
        "hinge.velocity": 4,
    }
    fixed = {f"plant.joints.{name}_spread": value for name, value in spread.items()}
    rows = run(grid("cartpole", fixed, {}, range(count), 9.5))
    summarise("random starts", rows)
    print(f"  peak force {max(row['peak_effort'] for row in rows):g} N")


def cart_pole_urdf(cart, rail, poles):
    """`poles` is a list of (mass, length), each a uniform rod on the end of the last."""
    text = f"""<robot name="rig"><link name="base"/>
    <joint name="rail" type="prismatic"><parent link="base"/><child link="body0"/>
    <limit lower="{-rail}" upper="{rail}" effort="0" velocity="0"/></joint>
    <link name="body0"><inertial><mass value="{cart}"/></inertial></link>"""
    for i, (mass, length) in enumerate(poles):
        moment = mass * length**2 / 12
        text += f"""<joint name="hinge{i}" type="continuous"><axis xyz="0 1 0"/>
        <parent link="body{i}"/><child link="body{i + 1}"/>
        <origin xyz="0 0 {poles[i - 1][1] if i else 0}"/></joint>
        <link name="body{i + 1}"><inertial><origin xyz="0 0 {length / 2}"/><mass value="{mass}"/>
        <inertia ixx="{moment}" iyy="{moment}" izz="0"/></inertial></link>"""
    return text + "</robot>"


def rigs(singles=100, doubles=10, seed=100):
    """Force is 0.2 to 1 times the rig's weight for one pole, and 1 to 2 times for two."""
    rng = np.random.default_rng(seed)
    for name, count, links, forces in (
        ("cart-poles", singles, 1, (0.2, 1)),
        ("double cart-poles", doubles, 2, (1, 2)),
    ):
        with tempfile.TemporaryDirectory() as folder:
            cases = []
            for i in range(count):
                cart, length = np.exp(rng.uniform(np.log([0.2, 0.15]), np.log([50, 3]))).tolist()
                poles = [
                    (cart * rng.uniform(0.05, 0.5), length * rng.uniform(0.7, 1.3) ** k)
                    for k in range(links)
                ]
                path = Path(folder, f"{i}.urdf")
                path.write_text(cart_pole_urdf(cart, length * links * rng.uniform(0.8, 2), poles))
                force = 9.81 * (cart + sum(mass for mass, _ in poles)) * rng.uniform(*forces)
                cases.append(Case(str(path), {"joints.rail.max_effort": force}, None, {}))
            summarise(f"random {name}", run(cases))


def faults():
    """A seed picks a start within 0.3 m and 0.3 rad of hanging, and the mass errors' signs."""
    rows = run(
        grid("cartpole", START | IMPERFECT, {"plant.delay,mrt.delay": [0.03]}, range(100), 20)
    )
    summarise("all faults at once", rows)
    print(f"  worst final error {max(row['final_error'] for row in rows):.4f}")


def delays(seeds=6):
    """The other faults are on, with and without mrt.delay."""
    key = "plant.delay"
    values = [0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4]
    rows = []
    for compensated in (True, False):
        cases = grid("cartpole", START | IMPERFECT, {key: values}, range(seeds), 15)
        for case in cases:
            case.overrides["mrt.delay"] = case.label[key] * compensated
        results = [row | {"compensated": compensated, "settled": good(row)} for row in run(cases)]
        counts = {v: sum(row["settled"] for row in results if row[key] == v) for v in values}
        print(f"compensated={compensated}: of {seeds}, {counts}", flush=True)
        if compensated:
            at_least("the least up to 0.3 s", min(counts[v] for v in values if v <= 0.3), seeds)
        rows += results
    PLOTS.mkdir(exist_ok=True)
    (PLOTS / "robustness_delay.html").write_text(sweep_page([key, "compensated"], rows))


if __name__ == "__main__":
    parts = {"starts": starts, "rigs": rigs, "faults": faults, "delays": delays}
    for name in sys.argv[1:] or parts:
        parts[name]()
    finish()
