"""The discrete LQR of runtime/riccati.c, as a learnt model needs one within a control step."""

import ctypes
from functools import cache

import numpy as np

from cartpole_mpc.errors import Array
from cartpole_mpc.model.linear import Lqr
from cartpole_mpc.solver.c_text import runtime
from cartpole_mpc.solver.cache import load_library


def discrete_lqr(A: Array, B: Array, Q: Array, R: Array) -> Lqr:
    """For matrices of floats. It is all zeros if no feedback stabilises the system."""
    n, m = B.shape
    result = (ctypes.c_double * ((m + n) * n))()
    _library().discrete_lqr(n, m, A.tobytes(), B.tobytes(), Q.tobytes(), R.tobytes(), result)
    both = np.ndarray((m + n, n), float, result)
    return Lqr(both[:m], both[m:])


@cache
def _library() -> ctypes.CDLL:
    return load_library(runtime("riccati.c"))
