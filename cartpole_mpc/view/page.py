"""The parts of a self-contained HTML page."""

import base64
from collections.abc import Sequence
from html import escape

REPORT_FILE = "report.html"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem;
       color: #222; background: white }
h1.good { color: #16794a } h1.bad { color: #b3261e } img { max-width: 100% }
.top { display: flex; flex-wrap: wrap; gap: 2rem; align-items: center }
figure { margin: 0; max-width: 480px } figcaption { font-size: 13px; color: #666 }
th { text-align: left } td, th { padding: .15rem 1.2rem .15rem 0; border-bottom: 1px solid #eee }
"""


def page(title: str, body: str) -> str:
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)}</title><style>{_STYLE}</style>
{body}
</html>
"""


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading."""
    lines = [
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(["th"] + ["td"] * (len(rows) - 1), rows, strict=True)
    ]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def image(kind: str, content: bytes, description: str) -> str:
    data = base64.b64encode(content).decode()
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{data}">'
