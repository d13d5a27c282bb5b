"""What the releases offered and stored, all taken together.

Each folder data/release_N records what that release added. Never change one to make a test pass:
a later release gets a folder of its own.
"""

from functools import reduce

import yaml
from helpers import ROOT

DATA = ROOT / "test/data"


def merged(earlier, later):
    if isinstance(earlier, dict):
        both = {key: merged(earlier[key], later[key]) for key in earlier if key in later}
        return earlier | later | both
    assert isinstance(earlier, list), "a release may only add to what was promised"
    return earlier + [item for item in later if item not in earlier]


def read(name):
    paths = sorted(DATA.glob(f"release_*/{name}"))
    return reduce(merged, (yaml.safe_load(path.read_text()) for path in paths))


def missing(promised, offered):
    return [item for item in promised if item not in offered]


MANIFEST = read("manifest.yaml")
STORED = read("stored.yaml")
