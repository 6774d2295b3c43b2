"""Embed many files, keeping the engine busy."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO, TypeVar

from pedcc.errors import PedccError
from pedcc.ml.arrays import Floats
from pedcc.ml.encoders.engine import Engine
from pedcc.ml.images import Decoder

Source = TypeVar("Source")

_AHEAD = 1024  # files handed to the threads at once


def embed_files(
    engine: Engine, decoder: Decoder, sources: Sequence[Source], open_file: Callable[[Source], IO[bytes]]
) -> Iterator[Floats | PedccError]:
    """For each source in order, its features or why it cannot be read."""

    def embed(source: Source) -> Floats | PedccError:
        try:
            return engine.embed(decoder.decode(open_file(source), engine.size))
        except PedccError as error:
            return type(error)(str(error))  # without the traceback, which holds the pixels

    with ThreadPoolExecutor(engine.concurrency) as threads:
        for start in range(0, len(sources), _AHEAD):
            yield from threads.map(embed, sources[start : start + _AHEAD])
