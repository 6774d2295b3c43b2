"""Image recognition that learns new classes without retraining."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pedcc.client.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that `pedcc --help` and `pedcc.ml` do not pay for the client."""
    if name == "Client":
        from pedcc.client.client import Client

        return Client
    raise AttributeError(f"module 'pedcc' has no attribute {name!r}")
