"""Which of several runs is best and why, or why they cannot be ranked."""

from collections.abc import Mapping

from cartpole_mpc.analysis.tracking import DWELL
from cartpole_mpc.analysis.verdict import Verdict

ALIKE = 0.02  # of the settling time


def best_run(verdicts: Mapping[str, Verdict], same_rig: bool) -> str:
    """In a sentence. Settling comes first, then the fewest rescues, and then how soon."""
    if reason := _unlike(verdicts, same_rig):
        return f"They are not ranked, as {reason}."
    (name, best), (other, second), *_ = sorted(verdicts.items(), key=lambda item: _rank(item[1]))
    if not best.settled:
        return "None of them settled."
    needed = best.settled_since + DWELL / best.rig.scales.frequency
    for short, verdict in verdicts.items():
        if not (verdict.settled or verdict.broken) and verdict.duration < needed:
            return (
                f"They are not ranked, as {short} ended after {verdict.duration:.2f} s,"
                f" too soon to tell. {name} settled in {best.settled_since:.2f} s."
            )
    better = f"{name} is {'better' if len(verdicts) == 2 else 'best'}"
    if not second.settled:
        return f"{better}: it settled in {best.settled_since:.2f} s, and {other} did not."
    if best.rescues < second.rescues:
        return f"{better}: it had {best.rescues} rescues, against {second.rescues} for {other}."
    if best.tracking.moved or second.tracking.moved:
        return "They are not ranked, as the reference moves: compare their tracking errors."
    times = f"{best.settled_since:.2f} s, against {second.settled_since:.2f} s for {other}"
    if second.settled_since - best.settled_since <= ALIKE * second.settled_since:
        return f"They are alike: {name} settled in {times}."
    return f"{better}: it settled in {times}."


def _unlike(verdicts: Mapping[str, Verdict], same_rig: bool) -> str:
    """Why the runs did not have the same job, if so."""
    for name, verdict in verdicts.items():
        if verdict.task.mrt.excite:
            return f"{name} is an excitation, which has no target"
    if not same_rig:
        return "their tasks describe different rigs"
    first, *others = verdicts.values()
    for other in others:
        poses = {
            "starts": [each.task.initial_state for each in (first, other)],
            "targets": [each.settings.target.states[-1] for each in (first, other)],
        }
        for what, pair in poses.items():
            apart = first.rig.difference(*pair)
            if any(abs(apart[i]) > size for i, size in first.tolerances.items()):
                return f"their {what} differ"
    return ""


def _rank(verdict: Verdict) -> tuple[bool, int, float]:
    return not verdict.settled, verdict.rescues, verdict.settled_since
