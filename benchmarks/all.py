"""Every benchmark that needs neither root nor outside data: python benchmarks/all.py [quick]"""

import subprocess
import sys
from pathlib import Path

# Each script with its arguments, and with those of the quick form, or None to leave it out there.
SCRIPTS = [
    ("solver.py", "", None),
    ("updates.py", "", "median"),
    ("step.py", "", "dc_cart 3"),
    ("leaderboards.py", "", "performance"),
    ("robustness.py", "", None),
    ("targets.py", "", "transitions"),
    ("drives.py", "", "swing 2"),
    ("guard.py", "", "named healthy 28"),
    ("two_wheelers.py", "", "stand 10"),
    ("two_wheeler_safety.py", "", "harmless 2"),
    ("laws.py", "", "random assist gym 30"),
    ("identify.py", "", "12"),
    ("identify_driving.py", "", "2"),
    ("learning.py", "identify adapt", "adapt 6"),
    ("firmware.py", "", None),
    ("export.py", "", "dc_cart 3"),
    ("nodes.py", "latency rates kills", "latency"),
    ("real_time.py", "", None),
]

if __name__ == "__main__":
    missed = []
    for script, whole, quick in SCRIPTS:
        words = quick if sys.argv[1:] == ["quick"] else whole
        if words is not None:
            print(f"\n== {script} {words}", flush=True)
            command = [sys.executable, Path(__file__).with_name(script), *words.split()]
            if subprocess.run(command).returncode:
                missed.append(script)
    sys.exit(f"missed a target, or failed: {', '.join(missed)}" if missed else 0)
