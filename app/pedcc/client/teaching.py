"""The client's methods for tasks and evaluations."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence

from pedcc.client import parts
from pedcc.client.base import BaseClient, step
from pedcc.client.parts import Source
from pedcc.errors import PedccError
from pedcc.names import clean_label
from pedcc.schemas.common import Page
from pedcc.schemas.predictions import Scoring
from pedcc.schemas.reports import Report
from pedcc.schemas.tasks import ENDED, Preview, Progress, Task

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
        """Teach folders or archives, or single images with a `label`. `options` are the task's."""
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
        wait: bool = True,
        on_progress: OnProgress | None = None,
        **options: object,
    ) -> Task:
        """Score labelled images, and change nothing. `report(task.id)` has the scores."""
        query = {"version": version, "against": against, "scoring": scoring, "classes": list(classes)}
        task = Task.model_validate_json(self._upload("/evaluations", query, sources, label, options, on_progress))
        return self.wait(task.id, on_progress) if wait else task

    def preview(self, *sources: Source, label: str | None = None, **options: object) -> Preview:
        """How `learn` would read these."""
        return Preview.model_validate_json(self._upload("/previews", {}, sources, label, options, None))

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
        body = [parts.text_part("options", json.dumps({k: v for k, v in options.items() if v is not None}))]
        if label is not None:
            body.append(parts.text_part("label", clean_label(label)))
        body += [parts.labelled_part(source, position, label) for position, source in enumerate(sources)]
        total = sum(part.size for part in body) if all(part.size for part in body) else 0

        def on_sent(sent: int) -> None:
            if on_progress:
                on_progress(Progress(stage="uploading", done=sent, total=total))

        self._send("GET", "/classes", limit=1)  # a wrong key should not cost an upload
        return self._connection.send(
            "POST",
            path,
            {"collection": self.collection, **query},
            stream=lambda: parts.multipart(body, on_sent),
            headers=parts.HEADERS | {"Idempotency-Key": uuid.uuid4().hex},
            repeatable=True,
        )
