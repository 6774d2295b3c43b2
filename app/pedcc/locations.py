"""Where things are kept on this machine, and how a client here finds a local service's key."""

import os
from pathlib import Path

import platformdirs

KEY_FILE = "admin.key"
WORKER_PULSE = "worker.alive"  # touched whenever a worker has reached the database


def default_data_dir() -> Path:
    return platformdirs.user_data_path("pedcc")


def default_cache_dir() -> Path:
    return platformdirs.user_cache_path("pedcc")


def announce_key(port: int, key_file: Path | None) -> None:
    """Record which key opens the service on this port, or that no file holds it."""
    link = _key_link(port)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    if key_file:
        link.symlink_to(key_file.absolute())


def local_key(port: int) -> str | None:
    data_dir = Path(os.environ.get("PEDCC_DATA_DIR") or default_data_dir())
    for path in (_key_link(port), data_dir / KEY_FILE):
        if os.access(path, os.R_OK):
            return path.read_text().strip()
    return None


def _key_link(port: int) -> Path:
    return platformdirs.user_state_path("pedcc") / "ports" / str(port)
