"""`pedcc.Client`: one method for each thing that the API does."""

import json
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from os import PathLike
from typing import Any, Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from pedcc.client import parts
from pedcc.client.connection import Connection
from pedcc.client.parts import Part, Source
from pedcc.errors import PedccError
from pedcc.names import clean_label
from pedcc.schemas.catalogue import ClassInfo, ExpertInfo
from pedcc.schemas.common import DEFAULT_COLLECTION, Page
from pedcc.schemas.keys import KeyInfo, NewKey, Role
from pedcc.schemas.predictions import BatchResult, NamedError, NamedPrediction, Prediction, Scoring
from pedcc.schemas.tasks import ENDED, Progress, Task

Model = TypeVar("Model", bound=BaseModel)
OnProgress = Callable[[Progress], None]

_BATCH_FILES = 32
_BATCH_BYTES = 32 * 2**20
_BATCHES_IN_FLIGHT = 3  # one is uploaded while another is answered


class TaskFailed(PedccError):
    def __init__(self, task: Task) -> None:
        super().__init__(task.error or "The task was cancelled.")
        self.task = task


class Client:
    """Errors are raised as the classes of `pedcc.errors`, with the service's message."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        collection: str = DEFAULT_COLLECTION,
        retry_seconds: float = 30,
    ) -> None:
        """The defaults are PEDCC_URL and PEDCC_API_KEY, else the service on this machine and its admin key."""
        self.collection = collection
        self._connection = Connection(url, key, retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def learn(
        self,
        *sources: Source,
        label: str | None = None,
        on_progress: OnProgress | None = None,
        **options: object,
    ) -> Task:
        """Teach folders or archives, or single images with a `label`. `options` are the task's."""
        task = self.submit(sources, label, options, on_progress)
        return self.wait(task.id, on_progress)

    def submit(
        self,
        sources: Sequence[Source],
        label: str | None = None,
        options: dict[str, Any] | None = None,
        on_progress: OnProgress | None = None,
    ) -> Task:
        """As `learn`, but return as soon as the task is queued."""
        return self._upload("/tasks", sources, label, options or {}, on_progress)

    def wait(self, task_id: str, on_progress: OnProgress | None = None) -> Task:
        """Return the task once it has succeeded, or raise TaskFailed."""
        while (task := self.task(task_id, wait=0.5 if on_progress else 30)).status not in ENDED:
            if on_progress:
                on_progress(task.progress)
        if task.status != "succeeded":
            raise TaskFailed(task)
        return task

    def task(self, task_id: str, *, wait: float = 0) -> Task:
        return self._call(Task, "GET", f"/tasks/{_step(task_id)}", wait=wait)

    def tasks(self) -> Iterator[Task]:
        return self._list(Page[Task], "/tasks")

    def cancel(self, task_id: str) -> Task:
        return self._call(Task, "POST", f"/tasks/{_step(task_id)}/cancel")

    def retry(self, task_id: str) -> Task:
        return self._call(Task, "POST", f"/tasks/{_step(task_id)}/retry")

    def predict(
        self, image: Source, *, top_k: int = 1, classes: Sequence[str] = (), scoring: Scoring | None = None
    ) -> Prediction:
        query = {"collection": self.collection, "top_k": top_k, "classes": list(classes), "scoring": scoring}
        return Prediction.model_validate_json(self._post_parts("/predict", query, [parts.image_part("file", image)]))

    def predict_many(
        self, images: Iterable[Source], *, top_k: int = 1, classes: Sequence[str] = (), scoring: Scoring | None = None
    ) -> Iterator[NamedPrediction | NamedError]:
        """Results in order, as they come. A folder stands for every file under it."""
        query = {"collection": self.collection, "top_k": top_k, "classes": list(classes), "scoring": scoring}
        in_flight: deque[Future[bytes]] = deque()
        with ThreadPoolExecutor(_BATCHES_IN_FLIGHT) as threads:
            for batch in _batches(
                parts.image_parts([images] if isinstance(images, str | bytes | PathLike) else images)
            ):
                in_flight.append(threads.submit(self._post_parts, "/predict/batch", query, batch))
                if len(in_flight) == _BATCHES_IN_FLIGHT:
                    yield from BatchResult.model_validate_json(in_flight.popleft().result()).results
            for answer in in_flight:
                yield from BatchResult.model_validate_json(answer.result()).results

    def classes(self) -> Iterator[ClassInfo]:
        return self._list(Page[ClassInfo], "/classes")

    def experts(self) -> Iterator[ExpertInfo]:
        return self._list(Page[ExpertInfo], "/admin/experts")

    def expert(self, expert_id: str) -> ExpertInfo:
        return self._call(ExpertInfo, "GET", f"/admin/experts/{_step(expert_id)}")

    def keys(self) -> Iterator[KeyInfo]:
        return self._list(Page[KeyInfo], "/admin/keys", collection=None)

    def create_key(self, role: Role, *, name: str | None = None, collection: str | None = None) -> NewKey:
        body = {"role": role, "name": name, "collection": collection}
        return self._call(NewKey, "POST", "/admin/keys", body, collection=None)

    def revoke_key(self, key_id: str) -> None:
        self._send("DELETE", f"/admin/keys/{_step(key_id)}", collection=None)

    def _send(self, method: str, path: str, body: object = None, **query: object) -> bytes:
        return self._connection.send(method, path, {"collection": self.collection, **query}, json=body)

    def _call(self, model: type[Model], method: str, path: str, body: object = None, **query: object) -> Model:
        return model.model_validate_json(self._send(method, path, body, **query))

    def _list(self, page_model: type[Page[Model]], path: str, **query: object) -> Iterator[Model]:
        page = self._call(page_model, "GET", path, limit=1000, **query)
        yield from page.items
        while page.next:
            page = self._call(page_model, "GET", path, limit=1000, cursor=page.next, **query)
            yield from page.items

    def _post_parts(self, path: str, query: dict[str, Any], body: Sequence[Part]) -> bytes:
        return self._connection.send(
            "POST", path, query, stream=lambda: parts.multipart(body), headers=parts.HEADERS, repeatable=True
        )

    def _upload(
        self,
        path: str,
        sources: Sequence[Source],
        label: str | None,
        options: dict[str, object],
        on_progress: OnProgress | None,
    ) -> Task:
        body = [parts.text_part("options", json.dumps(options))]
        if label is not None:
            body.append(parts.text_part("label", clean_label(label)))
        body += [parts.labelled_part(source, position, label) for position, source in enumerate(sources)]

        def on_sent(sent: int) -> None:
            if on_progress:
                total = sum(part.size for part in body) if all(part.size for part in body) else 0
                on_progress(Progress(stage="uploading", done=sent, total=total))

        self._send("GET", "/classes", limit=1)  # a wrong key should not cost an upload
        answer = self._connection.send(
            "POST",
            path,
            {"collection": self.collection},
            stream=lambda: parts.multipart(body, on_sent),
            headers=parts.HEADERS | {"Idempotency-Key": uuid.uuid4().hex},
            repeatable=True,
        )
        return Task.model_validate_json(answer)


def _step(text: str) -> str:
    """Text as one step of a path, whatever it holds."""
    return quote(text, safe="").replace(".", "%2E") or "%20"


def _batches(files: Iterable[Part]) -> Iterator[list[Part]]:
    batch: list[Part] = []
    for file in files:
        batch.append(file)
        if len(batch) == _BATCH_FILES or sum(part.size for part in batch) > _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
