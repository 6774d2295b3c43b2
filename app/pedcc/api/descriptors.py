"""Share out the files that this process may have open."""

import resource
from contextlib import suppress
from typing import NamedTuple

_WANTED = 16_384, 10_240  # macOS may allow only the second
_KEPT = 192  # for the database's connections, the store, the encoder and the trainer


class Budget(NamedTuple):
    requests: int
    connections: int


def raise_open_file_limit() -> None:
    for wanted in _WANTED:
        soft, hard = map(_finite, resource.getrlimit(resource.RLIMIT_NOFILE))
        if soft < min(wanted, hard):
            with suppress(ValueError, OSError):
                resource.setrlimit(
                    resource.RLIMIT_NOFILE, (min(wanted, hard), resource.getrlimit(resource.RLIMIT_NOFILE)[1])
                )


def budget() -> Budget:
    """A request may open a spool beside its connection. The other connections are for probes and refusals."""
    limit = _finite(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
    room = max(limit - _KEPT, limit // 2)
    return Budget(requests=room // 4, connections=room - room // 4)


def _finite(limit: int) -> int:
    return 2**20 if limit == resource.RLIM_INFINITY else limit
