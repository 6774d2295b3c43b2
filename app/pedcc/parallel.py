"""Work through many files on threads, where one bad file affects no other."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from pedcc.errors import PedccError

_AHEAD = 1024  # files handed to the threads at once


def each_file[Source, Result](
    job: Callable[[Source], Result], sources: Sequence[Source], threads: int
) -> Iterator[Result | PedccError]:
    """For each source in order, the job's result or why the file cannot be read."""

    def attempt(source: Source) -> Result | PedccError:
        try:
            return job(source)
        except PedccError as error:
            return type(error)(str(error))  # without the traceback, which holds the pixels

    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(sources), _AHEAD):
            yield from pool.map(attempt, sources[start : start + _AHEAD])
