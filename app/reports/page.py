"""A report as one HTML file, which carries the dashboard's chart code and asks nothing of the network."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files

from app.reports.tables import introduction, title
from app.reports.text import as_markdown
from models.evaluation.schema import Report

# In order of dependence. They are joined into one module, so no two may declare the same name.
_MODULES = (
    *("parts/format.js", "parts/layout.js", "parts/charts.js"),
    *("report/terms.js", "report/conclusions.js", "report/tasks.js", "report/report.js"),
)
_START = (
    'const report = JSON.parse(document.getElementById("report").text);'
    'render(h(Report, { report }), document.getElementById("drawn"));'
)

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} | Medley</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<main class="stack">
<div><h1>{title}</h1><p class="hint">{introduction}</p></div>
<div id="drawn"></div>
<noscript><pre>{markdown}</pre></noscript>
</main>
<script type="application/json" id="report">{report}</script>
<script>{library}</script>
<script type="module">{code}</script>
</body>
</html>
"""


def as_html(report: Report) -> str:
    return _PAGE.format(
        title=escape(title(report)),
        introduction=escape(introduction(report)),
        markdown=escape(as_markdown(report)),
        # Without a `<`, no text can end the element.
        report=report.model_dump_json().replace("<", "\\u003c"),
        policy=content_security_policy(),
        **_assets(),
    )


@cache
def content_security_policy() -> str:
    """Lets the page's own style and scripts run, and nothing else."""
    hashes = {
        name: f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
        for name, text in _assets().items()
    }
    return "default-src 'none'; img-src data:; style-src {style}; script-src {library} {code}".format(
        **hashes
    )


@cache
def _assets() -> dict[str, str]:
    def read(name: str) -> str:
        return (files("app") / "dashboard" / "static" / name).read_text("utf-8")

    modules = (re.sub(r"^import [^;]*;\n", "", read(name), flags=re.MULTILINE) for name in _MODULES)
    return {
        "style": read("theme.css"),
        "library": read("vendor/chart.umd.min.js") + "\n" + read("vendor/htm.js"),
        "code": _scoped(read("vendor/preact.mjs"), "h", "render") + "".join(modules) + _START,
    }


def _scoped(module: str, *names: str) -> str:
    """A minified module in a scope of its own, from which only these of its exports come out."""
    body, _, exports = module.rpartition("export{")
    inner = {name: short for short, name in re.findall(r"([\w$]+) as (\w+)", exports)}
    returned = ", ".join(inner[name] for name in names)
    return f"const [{', '.join(names)}] = (() => {{{body}; return [{returned}]; }})();\n"
