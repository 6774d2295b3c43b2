"""The client's methods for tasks, evaluations, rebuilds and tunings."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence, Set

from pydantic import ValidationError

from pedcc.client import parts
from pedcc.client.base import BaseClient, step
from pedcc.client.known import without_known
from pedcc.client.parts import Part, Source
from pedcc.errors import NotFound, PedccError
from pedcc.names import clean_label
from pedcc.schemas.catalogue import ClassInfo, VersionInfo
from pedcc.schemas.common import Page
from pedcc.schemas.images import MOST_AT_ONCE, KnownDigests
from pedcc.schemas.predictions import Scoring
from pedcc.schemas.reports import Report
from pedcc.schemas.tasks import ENDED, Preference, Preview, Progress, Task, TaskOptions

OnProgress = Callable[[Progress], None]


class TaskFailed(PedccError):
    def __init__(self, task: Task) -> None:
        super().__init__(task.error or "The task was cancelled.")
        self.task = task


class Teaching(BaseClient):
    def learn(
        self,
        *sources: Source,
        label: str | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
        **options: object,
    ) -> Task:
        """Teach folders or archives, or single images with a `label`. `options` are the task's, such as `sync`.

        Files that the collection already has are not uploaded again.
        """
        task = Task.model_validate_json(self._upload("/tasks", {}, sources, label, options, on_progress))
        return self.wait(task.id, on_progress) if wait else task

    def evaluate(
        self,
        *sources: Source,
        label: str | None = None,
        version: int | None = None,
        against: int | None = None,
        scoring: Scoring | None = None,
        classes: Sequence[str] = (),
        max_error: float | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
        **options: object,
    ) -> Task:
        """Score labelled images, and change nothing. `report(task.id)` has the scores."""
        query = {
            "version": version,
            "against": against,
            "scoring": scoring,
            "classes": list(classes),
            "max_error": max_error,
        }
        task = Task.model_validate_json(self._upload("/evaluations", query, sources, label, options, on_progress))
        return self.wait(task.id, on_progress) if wait else task

    def preview(self, *sources: Source, label: str | None = None, **options: object) -> Preview:
        """How `learn` would read these."""
        return Preview.model_validate_json(self._upload("/previews", {}, sources, label, options, None))

    def rebuild(
        self,
        *,
        encoder: str | None = None,
        pixel_range: Sequence[float] | None = None,
        region: Sequence[float] | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Task:
        """Learn the kept images afresh, while the present version serves. What is not given stays as it is."""
        body = {"encoder": encoder, "pixel_range": pixel_range and list(pixel_range), "region": region and list(region)}
        task = self._call(Task, "POST", "/rebuilds", _given(body))
        return self.wait(task.id, on_progress) if wait else task

    def tune(
        self,
        *,
        minutes: float | None = None,
        encoder: str | None = None,
        prefer: Preference | None = None,
        wait: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Task:
        """Train the encoder on the kept images. `report(task.id).tuning` says whether it was better, and now serves."""
        task = self._call(Task, "POST", "/tunings", _given({"minutes": minutes, "encoder": encoder, "prefer": prefer}))
        return self.wait(task.id, on_progress) if wait else task

    def undo(self, task_id: str) -> VersionInfo:
        """Take back this task alone."""
        return self._call(VersionInfo, "POST", f"/admin/tasks/{step(task_id)}/undo")

    def wait(self, task_id: str, on_progress: OnProgress | None = None) -> Task:
        """Return the task once it has succeeded, or raise TaskFailed."""
        while (task := self.task(task_id, wait=0.5 if on_progress else 30)).status not in ENDED:
            if on_progress:
                on_progress(task.progress)
        if task.status != "succeeded":
            raise TaskFailed(task)
        return task

    def task(self, task_id: str, *, wait: float = 0) -> Task:
        return self._call(Task, "GET", f"/tasks/{step(task_id)}", wait=wait)

    def tasks(self) -> Iterator[Task]:
        return self._list(Page[Task], "/tasks")

    def report(self, task_id: str) -> Report:
        return self._call(Report, "GET", f"/tasks/{step(task_id)}/report")

    def cancel(self, task_id: str) -> Task:
        return self._call(Task, "POST", f"/tasks/{step(task_id)}/cancel")

    def retry(self, task_id: str) -> Task:
        return self._call(Task, "POST", f"/tasks/{step(task_id)}/retry")

    def _upload(
        self,
        path: str,
        query: Mapping[str, object],
        sources: Sequence[Source],
        label: str | None,
        options: Mapping[str, object],
        on_progress: OnProgress | None,
    ) -> bytes:
        body = [parts.text_part("options", json.dumps(_given(options)))]
        if label is not None:
            body.append(parts.text_part("label", clean_label(label)))
        files = [parts.labelled_part(source, position, label) for position, source in enumerate(sources)]
        # This comes first also because a wrong key should not cost an upload.
        has_classes = bool(self._call(Page[ClassInfo], "GET", "/classes", limit=1).items)
        if has_classes and path != "/evaluations":
            files = self._without_known(sources, files, options, on_progress)
        body += files
        total = sum(part.size for part in body) if all(part.size for part in body) else 0

        def on_sent(sent: int) -> None:
            if on_progress:
                on_progress(Progress(stage="uploading", done=sent, total=total))

        return self._connection.send(
            "POST",
            path,
            {"collection": self.collection, **query},
            stream=lambda: parts.multipart(body, on_sent),
            headers=parts.HEADERS | {"Idempotency-Key": uuid.uuid4().hex},
            repeatable=True,
        )

    def _without_known(
        self,
        sources: Sequence[Source],
        files: list[Part],
        options: Mapping[str, object],
        on_progress: OnProgress | None,
    ) -> list[Part]:
        def on_hashed(done: int) -> None:
            if on_progress and done % 100 == 0:
                on_progress(Progress(stage="comparing", done=done, total=0))

        try:
            checked = TaskOptions.model_validate(_given(options))
            if checked.for_training():  # it may need the pixels
                return files
            self._ask_known([])
        except ValidationError, NotFound:  # the service names the wrong option; one of release 0.1 has no such route
            return files
        return without_known(sources, files, checked.name_encoding, self._known, on_hashed)

    def _known(self, digests: Set[str]) -> set[str]:
        asked = list(digests)
        batches = (asked[start : start + MOST_AT_ONCE] for start in range(0, len(asked), MOST_AT_ONCE))
        return {digest for batch in batches for digest in self._ask_known(batch)}

    def _ask_known(self, digests: list[str]) -> list[str]:
        query, body = {"collection": self.collection}, {"digests": digests}
        answer = self._connection.send("POST", "/images/known", query, json=body, repeatable=True)
        return KnownDigests.model_validate_json(answer).digests


def _given(values: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}
