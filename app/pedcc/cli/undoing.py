"""The lines that say how to take a change back."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pedcc import Client


def undo_task_line(task_id: str, collection: str) -> str:
    return f"To undo: pedcc undo {task_id} -c {collection}"


def restore_line(version: int, collection: str) -> str:
    return f"To undo: pedcc versions restore {version} -c {collection}"


def way_back(client: Client) -> str:
    """Ask before the change: the line that restores the present version, if there is one."""
    present = next(client.versions(), None)
    return restore_line(present.version, client.collection) if present else ""
