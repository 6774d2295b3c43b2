"""This machine's copies of tuned encoders. They come from users' images, so they are erased with the originals."""

import shutil
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath

from filelock import FileLock

from pedcc.ml.encoders.model_files import WEIGHTS


class TunedFiles:
    def __init__(self, root: Path, read: Callable[[str], bytes]) -> None:
        """`read` gives an artifact by its key."""
        self._root = root
        self._read = read

    def folder(self, artifact: str) -> Path:
        """For its weights, and whatever is compiled from them."""
        return self._root / PurePosixPath(artifact).stem.replace(".", "-")

    def weights(self, artifact: str) -> Path:
        path = self.folder(artifact) / WEIGHTS
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                unfinished = path.with_suffix(".partial")
                unfinished.write_bytes(self._read(artifact))
                unfinished.rename(path)
        return path

    def erase_all_but(self, artifacts: Callable[[], Collection[str]]) -> None:
        """The copies are listed first, so that none is newer than the answer."""
        if copies := set(self._root.glob("*")):
            for folder in copies - set(map(self.folder, artifacts())):
                shutil.rmtree(folder, ignore_errors=True)
