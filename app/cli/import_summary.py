"""An import's summary, for the terminal."""

import orjson

from app.ingest.summary import FileReading, ImportSummary

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_WIDTH = 160


def describe_summary(summary: ImportSummary) -> str:
    lines = [describe_file(file, in_full=summary.dry_run) for file in summary.files]
    counts = {
        "rating": summary.ratings,
        "event": summary.events,
        "user": summary.users,
        "item": summary.items,
        "order": summary.orders,
    }
    held = ", ".join(_counted(count, noun) for noun, count in counts.items() if count)
    among = {
        "undated": summary.undated,
        "by guests": summary.guests,
        "returned": summary.returns,
        "with a quantity of 0, which is no purchase": summary.zero_quantity,
    }
    details = "".join(f"; {count:,} {what}" for what, count in among.items() if count)
    lines.append(f"Read {_counted(summary.rows, 'row')}: {held or 'there is nothing to do'}{details}.")
    lines += [
        f"  {_printable(each.name)}: {each.rows:,}, each counts as {each.counts_as}"
        for each in summary.event_names
    ]
    if summary.dry_run:
        lines.append(f"Dry run: nothing was stored. Would skip {summary.skipped:,}.")
    else:
        lines.append(
            f"Added {summary.added:,}, replaced {summary.replaced:,}, "
            f"unchanged {summary.unchanged:,} (already stored or repeated), skipped {summary.skipped:,}."
        )
    others = {
        "merged into an earlier row with the same id": summary.merged,
        "overruled by another row of this import, with which they disagree": summary.conflicting,
        "left out, since a later rating is stored": summary.outdated,
        "left out, since their users were erased (--restore-erased stores them)": summary.erased,
    }
    lines += [f"  {count:,} {what}" for what, count in others.items() if count]
    lines += [f"  {each.rows:,} because {each.reason} (first at {each.first})" for each in summary.reasons]
    if summary.rejects:
        lines.append(f"The skipped rows are in {summary.rejects}")
    return "\n".join(lines)


def describe_file(file: FileReading, in_full: bool) -> str:
    form = [file.format, file.encoding]
    if file.separator:
        form.append(f"separated by {_SEPARATORS.get(file.separator, repr(file.separator))}")
        form.append(f"header on line {file.header_line}" if file.header_line else "no header")
    lines = [f"{file.file}: {', '.join(filter(None, form)) or 'not read'}"]
    if in_full:
        names = [_printable(column.name)[:30] for column in file.columns]
        width = max(map(len, names), default=0)
        for column, name in zip(file.columns, names, strict=True):
            examples = _printable(" | ".join(column.examples[:3]))
            lines.append(
                f"  {column.number:>2}  {name:<{width}}  -> {column.field or '(not read)':<11}  {examples}"
            )
        lines += ["  First rows:"] * bool(file.first_rows)
        lines += [f"    {orjson.dumps(row, option=orjson.OPT_UTC_Z).decode()}" for row in file.first_rows]
        lines = [line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "..." for line in lines]
    else:
        fields: dict[str, list[str]] = {}
        for column in file.columns:
            if column.field:
                fields.setdefault(column.field, []).append(
                    _printable(column.name) or f"column {column.number}"
                )
        lines.append("  " + "; ".join(f"{field}: {', '.join(names)}" for field, names in fields.items()))
    return "\n".join(lines + [f"  {note}" for note in file.notes])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]
