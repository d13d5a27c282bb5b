"""What mrt.adapt learnt in a run, and which of it is beyond doubt."""

import math
from typing import NamedTuple

import numpy as np

from cartpole_mpc.control.learning.learnt import learnt_values
from cartpole_mpc.recording.run import Run
from cartpole_mpc.view.page import table

CLEAR = 2  # standard deviations
NAMED = 3  # changes, in the finding


class Change(NamedTuple):
    name: str
    unit: str
    stated: float
    learnt: float
    deviation: float  # NaN if the recording has none

    @property
    def clear(self) -> bool:
        return abs(self.learnt - self.stated) > CLEAR * self.deviation


def changes(run: Run) -> list[Change]:
    """One for each value that can be learnt; none if the model stayed as it was stated."""
    unknowns = run.settings.unknowns
    if unknowns is None or not run.learnt.values.any():
        return []
    stated = unknowns.values(np.zeros(unknowns.size))
    units = {quantity.name: quantity.unit for quantity in unknowns.quantities}
    return [
        Change(name, units[name], stated[name], value, run.deviations.get(name, math.nan))
        for name, value in learnt_values(unknowns, run.learnt.values[-1]).items()
    ]


def learning_findings(run: Run) -> list[str]:
    if run.settings.unknowns is None:
        return []
    found = changes(run)
    if not found:
        return ["mrt.adapt found nothing to change."]
    if not run.deviations:
        return ["What mrt.adapt learnt is below. This recording does not say how certain it is."]
    clear = [change for change in found if change.clear]
    if not clear:
        return ["mrt.adapt changed no value by more than its uncertainty."]
    clear.sort(key=lambda change: change.deviation / abs(change.learnt - change.stated))
    words = (
        f"{name} is {learnt:.3g} ± {deviation:.2g} {unit}".rstrip() + f", not {stated:.3g}"
        for name, unit, stated, learnt, deviation in clear[:NAMED]
    )
    return [f"mrt.adapt learnt that {'; '.join(words)}. All of it is below."]


def learnt_table(found: list[Change]) -> str:
    rows = [["value", "stated", "learnt", "±", "unit"]]
    for name, unit, stated, learnt, deviation in found:
        spread = "unknown" if math.isnan(deviation) else f"{deviation:.2g}"
        rows.append([name, f"{stated:.4g}", f"{learnt:.4g}", spread, unit or "factor"])
    note = (
        f'<p class="note">± is one standard deviation. Values in bold changed by more than {CLEAR}'
        " of them. The others may be just as stated.</p>"
    )
    return note + table(rows, ["changed" * change.clear for change in found])
