"""Export a collection's present version as one ONNX file."""

import asyncio
import os
import sys
import tempfile

from pydantic_core import to_json

from pedcc.errors import Conflict, Misconfigured, some
from pedcc.registry.catalogue import Version
from pedcc.services.backend import Backend
from pedcc.services.versions.snapshots import nothing_taught

REFUSED = 3  # the exporter's exit status
_MOST_EXPERTS = 300  # each is a part of the graph, and runs for every image


class Exports:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._turn = asyncio.Lock()  # each takes a core and a gigabyte

    async def export(self, collection: str) -> bytes:
        """If it is cancelled, the exporter is stopped."""
        async with self._turn:
            version = await asyncio.to_thread(self._exportable, collection)
            with tempfile.TemporaryFile(dir=self._backend.scratch) as file:
                arguments = collection, version.collection_id, str(version.number), f"/dev/fd/{file.fileno()}"
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", "pedcc.services.trainer.export", *arguments),
                    stdin=asyncio.subprocess.PIPE,
                    pass_fds=[file.fileno()],
                    env=os.environ | {"OMP_NUM_THREADS": "1"},
                )
                try:
                    await process.communicate(to_json(self._backend.settings.revealed()))
                finally:
                    if process.returncode is None:
                        process.kill()
                file.seek(0)
                written = await asyncio.to_thread(file.read)
        if process.returncode == REFUSED:
            raise Conflict(written.decode())
        if process.returncode:
            raise Misconfigured("This collection's encoder could not be exported. The cause is in the service's log.")
        return written

    def _exportable(self, collection: str) -> Version:
        version = self._backend.catalogue.latest(collection)
        if version is None or not (described := self._backend.catalogue.describe(version)).experts:
            raise nothing_taught(collection)
        other_way = "A backup holds any collection, and `Recogniser` opens that too."
        if own := [name for name, stored in described.experts.items() if stored.side or not described.encoder]:
            raise Conflict(f"Experts with a network of their own cannot be exported: {some(own)}. {other_way}")
        if (count := sum(bool(stored.artifact) for stored in described.experts.values())) > _MOST_EXPERTS:
            raise Conflict(f"At most {_MOST_EXPERTS} experts can be exported, and there are {count:,}. {other_way}")
        return version
