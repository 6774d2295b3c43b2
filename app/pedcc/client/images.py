"""The client's methods for the images that a collection was taught."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pedcc.client.base import BaseClient, step
from pedcc.client.exporting import Exported, export
from pedcc.client.teaching import OnProgress
from pedcc.schemas.common import Page
from pedcc.schemas.images import ChangedImages, ImageInfo


class Images(BaseClient):
    def images(
        self, *, label: str | None = None, task: str | None = None, doubtful: bool = False
    ) -> Iterator[ImageInfo]:
        """`doubtful` gives only those that look mislabelled, the likeliest first."""
        return self._list(Page[ImageInfo], "/images", label=label, task=task, doubtful=doubtful or None)

    def image(self, image_id: str) -> ImageInfo:
        return self._call(ImageInfo, "GET", f"/images/{step(image_id)}")

    def image_file(self, image_id: str) -> bytes:
        """The file as it was sent."""
        return self._send("GET", f"/images/{step(image_id)}/file")

    def image_thumbnail(self, image_id: str) -> bytes:
        """A small JPEG."""
        return self._send("GET", f"/images/{step(image_id)}/thumbnail")

    def change_images(self, *, relabel: Mapping[str, str] = {}, remove: Iterable[str] = ()) -> ChangedImages:
        """All in one version, or none. `relabel` gives a label for each id."""
        body = {
            "relabel": [{"id": image_id, "label": label} for image_id, label in relabel.items()],
            "remove": [remove] if isinstance(remove, str) else list(remove),
        }
        return self._call(ChangedImages, "POST", "/images/changes", body)

    def remove_image(self, image_id: str, *, purge: bool = False) -> ChangedImages:
        """`purge` also erases it, so that nothing can bring it back."""
        return self._call(ChangedImages, "DELETE", f"/admin/images/{step(image_id)}", purge=purge)

    def export_images(
        self,
        folder: str | os.PathLike[str],
        *,
        label: str | None = None,
        task: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> Exported:
        """Save the kept files in a new or empty folder, which `learn` reads back with the same labels."""
        return export(Path(folder), list(self.images(label=label, task=task)), self.image_file, on_progress)
