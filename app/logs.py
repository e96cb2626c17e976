"""Logs on standard error: one JSON object a line, or plain text at a terminal."""

import logging
import os
import sys
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson
import structlog
from structlog.typing import EventDict, Processor

from app.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_STDERR = 2
_LINE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z
_requests = logging.getLogger("medley.requests")
_as_json = False


def configure_logs(settings: Settings | None = None) -> None:
    """Send Medley's events, its libraries' records and warnings through one format."""
    global _as_json
    _as_json = not sys.stderr.isatty()
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso" if _as_json else "%H:%M:%S", utc=_as_json, key="timestamp"),
        _add_request_id,
    ]
    # The console's richer tracebacks print local variables, and those can hold keys.
    console = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    to_json: list[Processor] = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(
        formatter(
            foreign_pre_chain=shared,
            processors=[formatter.remove_processors_meta, *(to_json if _as_json else [console])],
        )
    )
    # Libraries are heard from warnings up.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("app", "medley"):
        logging.getLogger(name).setLevel((settings or Settings()).log_level.upper())
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *shared, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


def log_request(fields: dict[str, Any]) -> None:
    """One line for each request, written directly: the general path is several times as slow."""
    if not _requests.isEnabledFor(logging.INFO):
        return
    if not _as_json:
        _requests.info("%(method)s %(route)s %(status)d in %(ms).1f ms", fields)
        return
    line = {"event": "request", **fields, "level": "info", "timestamp": datetime.now(UTC)}
    try:  # noqa: SIM105 - `suppress` is slower
        # A single write keeps the lines of several workers apart.
        os.write(_STDERR, orjson.dumps(line, option=_LINE))
    except OSError:
        pass  # A log on a full disk must not fail requests.


def _add_request_id(logger: object, method: str, event: EventDict) -> EventDict:
    if (current := request_id.get()) is not None:
        event["request_id"] = current
    return event
