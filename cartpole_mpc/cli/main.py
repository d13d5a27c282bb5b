"""The command line: `cartpole-mpc COMMAND`."""

import gc
import importlib
import json
import os
import signal
import sys

from cartpole_mpc.cli.arguments import parse
from cartpole_mpc.console import STOP_SIGNALS, start_log
from cartpole_mpc.errors import InputError, RunError


def main() -> int:
    """Exit status: 0 done, 1 the run failed, 2 bad input."""
    start_log()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin as NumPy loads
    for number in STOP_SIGNALS:  # each ends it as Ctrl-C does, so that nothing is left behind
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        arguments = parse()
        # Only this command's module is imported, since others need ROS or take long to load.
        result = importlib.import_module(f"cartpole_mpc.cli.{arguments.command}").command(arguments)
        print(json.dumps(result.figures) if arguments.json else "\n".join(result.lines), flush=True)
        return int(result.failed)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        return _fail(f"this needs {package}: {_how_to_get(package)}", 2)
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        return _fail(str(error), 2)
    except RunError as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()  # or leaving would wait for a collection of every imported module


def _how_to_get(package: str) -> str:
    if package == "rclpy" or package.endswith("_msgs"):
        return "source ROS 2, or run `pip install '.[ros]'` in the checkout"
    return f"run `pip install {'pyserial' if package == 'serial' else package}`"


def _fail(message: str, status: int) -> int:
    print(f"error: {message}", file=sys.stderr)
    return status
