import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from helpers import executable, write


def test_help_loads_no_solver():
    script = "import sys; from cartpole_mpc.cli.arguments import parse\n"
    script += "try: parse(['run', '--help'])\nexcept SystemExit: print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "--duration" in loaded
    assert not {"casadi", "pinocchio", "mujoco", "scipy", "yaml"} & set(loaded)


def test_a_long_build_shows_progress_and_ctrl_c_ends_it_and_its_compilers(tmp_path):
    pids = tmp_path / "pids"
    script = (
        f'#!/bin/sh\ncase "$*" in *-dM*) exec cc "$@";; esac\necho $$ >>{pids}\nexec sleep 99\n'
    )
    compiler = write(tmp_path / "cc", script)
    compiler.chmod(0o755)
    environment = os.environ | {"CC": str(compiler), "XDG_CACHE_HOME": str(tmp_path)}
    command = [executable("cartpole-mpc"), "run"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as run:
        assert any("still compiling" in line for line in run.stderr)
        run.send_signal(signal.SIGINT)
        assert run.wait(30) == 130
        assert "Traceback" not in run.stderr.read()
    time.sleep(0.1)
    assert not any(Path("/proc", pid).exists() for pid in pids.read_text().split())
