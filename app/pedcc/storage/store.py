"""What the services ask of a store. Keys are made by the service, never from a user's text."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Protocol


class Store(Protocol):
    """Every method raises Unavailable while the store fails."""

    def writing(self, key: str) -> AbstractContextManager[IO[bytes]]:
        """The file appears, whole and durable, only if the block ends without an error."""
        ...

    def reading(self, key: str, on_bytes: Callable[[int], None] = ...) -> AbstractContextManager[IO[bytes]]:
        """A local file with the content. Raises Damaged if there is none. `on_bytes` follows a download."""
        ...

    def delete(self, key: str) -> None:
        """A key that is already gone is no error."""
        ...

    def listing(self, folder: str) -> Iterator[tuple[str, float]]:
        """Each key in the folder, with the time when it was last written."""
        ...

    def folders(self, folder: str) -> list[str]:
        """The names of the folders in it."""
        ...

    def delete_folder(self, folder: str) -> None:
        """With all that is in it."""
        ...
