"""A real Jupyter kernel, whose standard output is no file."""

import pytest

kernels = pytest.importorskip("jupyter_client.manager")


def test_simulate_writes_its_report_from_a_notebook(tmp_path):
    cell = "from cartpole_mpc import simulate\nsimulate('cartpole', 0.3, out='run')"
    with kernels.run_kernel(cwd=tmp_path) as kernel:
        reply = kernel.execute_interactive(cell, timeout=300)["content"]
    assert reply["status"] == "ok", reply.get("evalue")
    assert (tmp_path / "run/report.html").exists()
