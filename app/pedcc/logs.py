"""Log lines as text or JSON, each with the request or task that it belongs to."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
task_id: ContextVar[str | None] = ContextVar("task_id", default=None)


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        """Fields passed as `extra={"fields": …}` become keys of the JSON."""
        ids = {variable.name: variable.get() for variable in (request_id, task_id) if variable.get()}
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = super().format(record)
        if self._as_json:
            line = {"time": time, "level": record.levelname, "logger": record.name, "message": message}
            return json.dumps(line | ids | getattr(record, "fields", {}))
        return " ".join([time, record.levelname, message, *(f"{name}={value}" for name, value in ids.items())])


def configure_logging(log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=log_format == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("pedcc", "pedcc_workers"):
        logging.getLogger(package).setLevel(logging.INFO)
