"""A run's report as the output of a notebook's cell."""

from html import escape

from cartpole_mpc.recording.run import Run
from cartpole_mpc.view.report import report_page

# The frame takes the page's height, so no part of the page may go by the frame's.
FIT = """<style>.report { --tallest: 22rem } h1 { display: none }</style>
<script>new ResizeObserver(() => {
  if (frameElement) frameElement.style.height = `${document.documentElement.offsetHeight + 1}px`;
}).observe(document.documentElement);</script>
"""


def inline(run: Run) -> str:
    """In a frame, which keeps its names and styles apart from the notebook's and other runs'.

    The headline stands outside, as a notebook that is not trusted shows no frames.
    """
    page = report_page({"this run": run}).replace("</html>", FIT + "</html>")
    return (
        f"<details open><summary>{escape(run.verdict.headline())}</summary>"
        '<iframe title="The run\'s report" style="width: 100%; height: 40rem; border: 0"'
        f' srcdoc="{escape(page)}"></iframe></details>'
    )
