"""Image recognition that learns new classes without retraining."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pedcc.client.client import Client
    from pedcc.client.teaching import TaskFailed
    from pedcc.errors import PedccError
    from pedcc.services.predict.recogniser import Recogniser

__all__ = ["Client", "PedccError", "Recogniser", "TaskFailed"]

_HOMES = {
    "Client": "client.client",
    "PedccError": "errors",
    "Recogniser": "services.predict.recogniser",
    "TaskFailed": "client.teaching",
}


def __getattr__(name: str) -> Any:
    """Each is loaded on first use, so that no user of the package pays for the parts of others."""
    if name not in _HOMES:
        raise AttributeError(f"module 'pedcc' has no attribute {name!r}")
    return getattr(import_module(f"pedcc.{_HOMES[name]}"), name)
