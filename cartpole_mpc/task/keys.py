"""From a dotted name to its entry in the schema, or to the name that was probably meant."""

import difflib

from cartpole_mpc.errors import InputError, unknown
from cartpole_mpc.task.schema import ARGUMENTS, KEYS, TERMS, Key

SIMILAR = 0.75  # how alike two names must be, by difflib's measure, for one to be suggested


def find_key(name: str, joints: list[str]) -> Key:
    for prefix in (ARGUMENTS, TERMS):
        if name.startswith(prefix):
            return KEYS[f"{prefix}<name>"]
    pattern = name
    for prefix in ("joints.", "plant.joints."):
        joint, _, leaf = name.removeprefix(prefix).rpartition(".")
        if name.startswith(prefix) and joint:
            if joint not in joints:
                raise InputError(f"{name:.200}: {unknown('joint', joint, joints)}")
            pattern = f"{prefix}<joint>.{leaf}"
    if pattern not in KEYS:
        raise _unknown_key(name[:200], joints)
    return KEYS[pattern]


def _unknown_key(name: str, joints: list[str]) -> InputError:
    """Suggest a key only if its last part is alike: a shared section says nothing."""
    if joints and f"joints.<joint>.{name}" in KEYS:
        return InputError(f"write joints.JOINT.{name}, with JOINT one of {', '.join(joints)}")
    section, _, leaf = name.rpartition(".")
    known = {key.replace("<joint>", joint): None for key in KEYS for joint in joints or ["JOINT"]}
    alike = [key for key in known if _similarity(key.rpartition(".")[2], leaf) >= SIMILAR]
    if alike:
        nearest = max(alike, key=lambda key: _similarity(key, name))
        return InputError(f"unknown key '{name}'. Did you mean '{nearest}'?")
    beside = [key.rpartition(".")[2] for key in known if key.rpartition(".")[0] == section]
    if section and beside:
        return InputError(f"unknown key '{name}'. The keys of {section} are {', '.join(beside)}.")
    sections = dict.fromkeys(key.partition(".")[0] for key in KEYS if "." in key)
    return InputError(f"unknown key '{name}'. Keys begin with {', '.join(sections)}.")


def _similarity(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()
