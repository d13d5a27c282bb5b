"""The parts of a self-contained HTML page."""

import json
import re
from collections.abc import Iterable, Sequence
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs

from cartpole_mpc.view.overlay import COLORS

REPORT_FILE = "report.html"
STATIC = Path(__file__).with_name("static")
LONG_WORD = 10  # letters
KEY = {"plan": "plan", "target": "target", "limits": "limits", "effort": "command", "push": "push"}


def page(title: str, body: str, script: str, data: dict[str, Any]) -> str:
    """`script` is a file in static/. It finds `data` under that name."""
    colors = "".join(
        f"--{name}: rgb({','.join(str(round(255 * part)) for part in rgb)});"
        for name, rgb in COLORS.items()
    )
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)}</title><link rel="icon" href="data:,">
<style>:root {{{colors}}}
{_static("page.css")}</style>
{body}
<script>{get_plotlyjs()}</script>
<script>const data = {text};
{_static("charts.js")}
{_static(script)}</script>
</html>
"""


def table(rows: Sequence[Sequence[str]], styles: Sequence[str] = ()) -> str:
    """The first row is the heading. Each of the others may have a class."""
    heading, *body = rows
    cells = "<tr>" + "".join(f"<th>{_cell(cell)}</th>" for cell in heading) + "</tr>"
    for row, style in zip_longest(body, styles, fillvalue=""):
        cells += f'<tr class="{style}">' + "".join(f"<td>{_cell(c)}</td>" for c in row) + "</tr>"
    return f'<div class="wide"><table style="--values: {len(heading) - 1}">{cells}</table></div>'


def _cell(text: str) -> str:
    return " ".join(map(_word, text.split(" ")))


def _word(word: str) -> str:
    """A line may break inside a long word, but not inside a number, as it would after "1e-"."""
    if re.fullmatch(r"[-+\[\],.\de]+", word):
        style = "whole" * ("e" in word)
    else:
        style = "long" * (len(word) > LONG_WORD)
    return f'<span class="{style}">{escape(word)}</span>' if style else escape(word)


def prose(text: str) -> str:
    """As HTML, with what is between backticks as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def items(lines: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{prose(line)}</li>" for line in lines) + "</ul>"


def chart_place(title: str, unit: str = "", kind: str = "chart") -> str:
    """The title is the page's own text, so that it wraps and has every script's letters."""
    note = f" <small>({escape(unit)})</small>" if unit else ""
    heading = f"<h3>{escape(title)}{note}</h3>"
    return f'<section>{heading}<div class="key"></div><div class="{kind}"></div></section>'


def scene_place(aspect: float) -> str:
    key = "".join(
        f'<span style="--color: var(--{name})">{word}</span>' for name, word in KEY.items()
    )
    return (
        f'<figure style="--aspect: {aspect:.3f}"><iframe title="The rig in 3D"></iframe>'
        f'<figcaption class="key">{key}</figcaption></figure>'
    )


def _static(name: str) -> str:
    return (STATIC / name).read_text("utf-8")
