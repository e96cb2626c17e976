"""A report as Markdown, and in a terminal."""

import re

from app.reports.tables import introduction, tables, title
from models.evaluation.schema import Report

# An underscore inside a word is no markup, and escaping it would make every name hard to read.
_MARKUP = re.compile(r"[\\`*<>\[\]|]|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(report: Report) -> str:
    blocks = [f"# {title(report)}", introduction(report), *(f"> {_escaped(note)}" for note in report.notes)]
    for table in tables(report):
        rule = [":--", *["--:"] * (len(table.columns) - 1)]
        lines = [
            f"| {' | '.join(_escaped(cell) for cell in row)} |" for row in (table.columns, rule, *table.rows)
        ]
        blocks += [f"## {table.title}", _escaped(table.caption), "\n".join(lines)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def print_report(report: Report, brief: bool = False) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(title(report), style="bold")
    console.print(introduction(report))
    for note in report.notes:
        console.print(f"Note: {note}", style="yellow")
    for table in tables(report, brief):
        console.print(f"\n{table.title}", style="bold")
        if table.caption:
            console.print(table.caption, style="dim")
        drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for place, column in enumerate(table.columns):
            drawn.add_column(column, justify="right" if place else "left", no_wrap=True)
        for row in table.rows:
            drawn.add_row(*row, style="bold" if row[0] == "hybrid" else None)
        # Cutting a figure short would be worse than a line that is too long.
        drawn.width = console.measure(drawn, options=console.options.update_width(10_000)).maximum
        console.print(drawn, crop=False)
