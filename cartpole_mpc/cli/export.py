"""`cartpole-mpc export`."""

from argparse import Namespace

from cartpole_mpc.cli.common import load
from cartpole_mpc.cli.result import Result
from cartpole_mpc.console import log
from cartpole_mpc.control.mpc.terms import load_terms
from cartpole_mpc.export.library import library_files, write_library, written_before
from cartpole_mpc.export.onboard import Onboard, sizes
from cartpole_mpc.export.sketch import FOLDER, sketch_files, sketch_refusal
from cartpole_mpc.export.trial import CHIP, try_out


def command(arguments: Namespace) -> Result:
    folder = arguments.out
    written_before(folder)
    terms = load_terms(arguments.terms)
    task = load(arguments).simulated()
    if task.plant.backend == "external":
        task = task.changed({"plant.backend": "mujoco"})
    for sized in sizes(task, arguments.overrides):
        mpc = sized.mpc
        guesses = f"{mpc.guesses} guess{'es' * (mpc.guesses != 1)}"
        size = f"a horizon of {mpc.horizon:g} s in {mpc.steps} steps, with {guesses}"
        log.info("trying %s", size)
        onboard = Onboard(sized, terms)
        files = library_files(onboard)
        outcome, needs = try_out(onboard, files)
        if outcome.passed:
            break
    edited = write_library(folder, files | sketch_files(onboard.task))

    rate = sized.mrt.rate
    share = (rate * needs.step_instructions + needs.plan_rate * needs.plan_instructions) / CHIP
    lines = [
        *outcome.lines,
        f"  It plans over {size}.",
        f"  Flash: about {needs.flash / 1e3:.0f} kB with the sketch and its Arduino core. The"
        f" library alone takes {needs.library_flash / 1e3:.0f} kB.",
        f"  RAM: about {needs.ram / 1e3:.0f} kB with those and the stack. The controller alone"
        f" takes {needs.library_ram / 1e3:.1f} kB.",
        f"  Rates: step at {rate:g} Hz, and plan at {needs.plan_rate:.3g} Hz. That is about"
        f" {share:.0%} of a Cortex-M4F at 84 MHz, and searches use the rest.",
        *(f"Your changes were kept in {path}." for path in edited),
        f"Library: {folder.absolute()}, with a sketch in {FOLDER}",
    ]
    if refusal := sketch_refusal(sized):
        lines.append(f"The library is whole, but that sketch cannot be built: {refusal}.")
    figures = outcome.figures | needs._asdict() | {"rate": rate, "out": str(folder.absolute())}
    figures |= {"horizon": mpc.horizon, "steps": mpc.steps, "guesses": mpc.guesses}
    figures["sketch_refusal"] = refusal
    return Result(figures, lines, not outcome.passed)
