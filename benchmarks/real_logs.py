"""`identify` on recordings of real hardware, from rough guesses, checked on runs not fitted.

python benchmarks/real_logs.py FOLDER

FOLDER holds dfki_<robot>0<1 or 2>.csv and free_swing/<fit or check>*.csv; docs/benchmarks.md says
where they come from. The check simulates from each logged state, on equations written out here.

Targets: the errors of their authors' models, 48 mrad when driven and 4.0 mrad when free.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from checks import at_most, finish

from cartpole_mpc import load_task

STEP = 5e-4  # s


def sketch(names, first_length, masses, up):
    """Two uniform rods, as someone with a ruler and no scales would draw them."""
    text = '<robot name="sketch"><link name="link0"/>'
    for i, (name, mass, length) in enumerate(zip(names, masses, (first_length, 0.25), strict=True)):
        moment = mass * length**2 / 12
        text += f"""<joint name="{name}" type="continuous"><axis xyz="0 1 0"/>
        <parent link="link{i}"/><child link="link{i + 1}"/>
        <origin xyz="0 0 {i * up * first_length}"/></joint>
        <link name="link{i + 1}"><inertial><origin xyz="0 0 {up * length / 2}"/>
        <mass value="{mass}"/><inertia ixx="{moment}" iyy="{moment}" izz="0"/></inertial></link>"""
    return text + "</robot>"


def identify(urdf, files, options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sketch.urdf").write_text(urdf)
        command = [Path(sys.executable).with_name("cartpole-mpc"), "identify", "sketch.urdf"]
        began = time.perf_counter()
        subprocess.run([*command, *files, *options, "--out", "fit"], cwd=folder, check=True)
        return load_task(Path(folder, "fit/task.yaml")), time.perf_counter() - began


def error(task, t, x, u, window, end):
    """The RMS error of the angles over windows that start from the logged state."""
    system = task.model.system(dt=STEP)
    keys = list(task.joints.values())
    zero, gain, dead_band, lag = (
        np.array([getattr(k, leaf) for k in keys]) for leaf in ("zero", "gain", "dead_band", "lag")
    )
    errors = []
    for start in np.arange(t[0], min(end, t[-1]) - window + 1e-6, window):
        first, last = t.searchsorted([start, start + window])
        state = x[first] - np.append(zero, [0, 0])
        effort = None
        for k in range(first, min(last, len(t) - 1)):
            pieces = int(np.ceil((t[k + 1] - t[k]) / STEP))
            h = (t[k + 1] - t[k]) / pieces
            for now in t[k] + h * (np.arange(pieces) + 0.5):
                sent = u[max(t.searchsorted(now - task.mrt.delay) - 1, 0)]
                net = gain * (sent - sent.clip(-dead_band, dead_band))
                effort = net if effort is None else effort + (net - effort) * h / (h + lag)
                state = system.step(state, effort, h)
            errors.append(state[:2] + zero - x[k + 1, :2])
    return np.square(errors).mean(axis=1)


def driven(folder):
    names = ("shoulder", "elbow")
    options = [f"--set=joints.{name}.max_effort=6" for name in names]
    for i, name in enumerate(names, start=1):
        options += [f"--column={name}.position=pos_meas{i}", f"--column={name}.command=tau_con{i}"]
    robots = ("acrobot", "pendubot")
    files = [folder / f"dfki_{robot}01.csv" for robot in robots]
    task, seconds = identify(sketch(names, 0.2, (1.0, 0.4), -1), files, options)
    squares = []
    for robot in robots:
        log = np.genfromtxt(folder / f"dfki_{robot}02.csv", delimiter=",", names=True)
        x = np.column_stack([log[f"{kind}_meas{i}"] for kind in ("pos", "vel") for i in (1, 2)])
        u = np.column_stack([log["tau_con1"], log["tau_con2"]])
        squares.append(error(task, log["time"], x, u, 0.25, 6.0))
        print(f"  {robot}: {1e3 * np.sqrt(squares[-1].mean()):.1f} mrad")
    rms = np.sqrt(np.concatenate(squares).mean())
    print(f"driven pendulum: {1e3 * rms:.1f} mrad, after a fit of {seconds:.0f} s")
    at_most("the error (mrad)", 1e3 * rms, 48)


def free_swing(folder):
    files = sorted(folder.glob("fit*.csv"))
    urdf = sketch(("inner", "outer"), 0.1727, (0.1, 0.1), 1)
    task, seconds = identify(urdf, files, ["--set=joints.inner.max_effort=1"])
    squares = []
    for path in sorted(folder.glob("check*.csv")):
        log = np.loadtxt(path, delimiter=",", skiprows=1)
        squares.append(error(task, log[:, 0], log[:, 1:], 0 * log[:, 1:3], 1.0, np.inf))
    rms = np.sqrt(np.concatenate(squares).mean())
    print(f"free swing: {1e3 * rms:.2f} mrad, after a fit of {seconds:.0f} s")
    at_most("the error (mrad)", 1e3 * rms, 4.0)


if __name__ == "__main__":
    driven(Path(sys.argv[1]).absolute())
    free_swing(Path(sys.argv[1]).absolute() / "free_swing")
    finish()
