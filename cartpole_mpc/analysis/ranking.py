"""Which of several runs is best, and why."""

from collections.abc import Mapping

from cartpole_mpc.analysis.verdict import Verdict

ALIKE = 0.02  # of the settling time


def best_run(verdicts: Mapping[str, Verdict]) -> str:
    """In a sentence. Settling comes first, and then how soon."""
    (name, best), (other, second), *_ = sorted(verdicts.items(), key=lambda item: _rank(item[1]))
    better = f"{name} is {'better' if len(verdicts) == 2 else 'best'}"
    if not best.settled:
        return f"None of them settled. {name} came nearest to its target."
    if not second.settled:
        return f"{better}: it settled in {best.settled_since:.2f} s, and {other} did not."
    times = f"{best.settled_since:.2f} s, against {second.settled_since:.2f} s for {other}"
    if second.settled_since - best.settled_since <= ALIKE * second.settled_since:
        return f"They are alike: {name} settled in {times}."
    return f"{better}: it settled in {times}."


def _rank(verdict: Verdict) -> tuple[bool, bool, float]:
    furthest = max(abs(verdict.errors[i]) / size for i, size in verdict.tolerances.items())
    return (
        not verdict.settled,
        verdict.broken,
        verdict.settled_since if verdict.settled else furthest,
    )
