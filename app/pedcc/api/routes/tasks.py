"""Teach, and follow the teaching."""

import asyncio
import logging
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response

from pedcc import logs
from pedcc.api.bodies import read_json
from pedcc.api.dependencies import TEACH, Admin, InCollection, Needs, Services, Teacher
from pedcc.api.hangups import while_connected
from pedcc.api.uploads import LABELLED_BODY, json_body, labelled_images
from pedcc.schemas.catalogue import VersionInfo
from pedcc.schemas.common import CollectionQuery, Identifier, ListQuery, Page
from pedcc.schemas.reports import Report
from pedcc.schemas.tasks import ENDED, EvaluationQuery, Preview, RebuildRequest, Task, TaskQuery, TuningRequest
from pedcc.services.auth.access import Caller

log = logging.getLogger(__name__)

router = APIRouter(tags=["Teach"])

IdempotencyKey = Annotated[
    str | None, Header(pattern=r"^[ -~]{1,255}$", description="Sending the same key again returns the same task.")
]


def _own_task(
    task_id: Identifier,
    gateway: Services,
    caller: Annotated[Caller, Depends(Needs("teach", in_queried_collection=False))],
) -> Task:
    return gateway.tasks.get(task_id, caller)


OwnTask = Annotated[Task, Depends(_own_task)]


@router.post("/tasks", status_code=202, openapi_extra=LABELLED_BODY)
async def create_task(
    request: Request,
    response: Response,
    gateway: Services,
    caller: Teacher,
    query: InCollection,
    idempotency_key: IdempotencyKey = None,
) -> Task:
    """Learn a labelled batch as one new expert."""
    return await _submit(request, response, gateway, caller, query, idempotency_key)


@router.post("/evaluations", status_code=202, openapi_extra=LABELLED_BODY)
async def create_evaluation(
    request: Request,
    response: Response,
    gateway: Services,
    caller: Teacher,
    query: Annotated[EvaluationQuery, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Task:
    """Score a labelled batch, and change nothing. The scores are in the task's report."""
    return await _submit(request, response, gateway, caller, query, idempotency_key)


@router.post("/previews", dependencies=[TEACH], openapi_extra=LABELLED_BODY)
async def preview(request: Request, gateway: Services, query: InCollection) -> Preview:
    """How a batch would be read. Nothing is stored or learned."""
    async with labelled_images(request, gateway) as upload:
        return await gateway.intake.preview(query, upload)


@router.post("/rebuilds", status_code=202, openapi_extra=json_body(RebuildRequest))
async def create_rebuild(
    request: Request, response: Response, gateway: Services, caller: Admin, query: InCollection
) -> Task:
    """Learn the kept images afresh, as for another encoder. The present version answers meanwhile."""
    asked = await read_json(request, RebuildRequest)
    task = await asyncio.to_thread(gateway.retraining.rebuild, query.collection, asked, caller.key_id)
    response.headers["Location"] = f"/tasks/{task.id}"
    return task


@router.post("/tunings", status_code=202, openapi_extra=json_body(TuningRequest))
async def create_tuning(
    request: Request, response: Response, gateway: Services, caller: Teacher, query: InCollection
) -> Task:
    """Train the encoder on the kept images, and switch to it if it is better. The report says which."""
    asked = await read_json(request, TuningRequest)
    task = await asyncio.to_thread(gateway.retraining.tune, query.collection, asked, caller.key_id)
    response.headers["Location"] = f"/tasks/{task.id}"
    return task


async def _submit(
    request: Request,
    response: Response,
    gateway: Services,
    caller: Caller,
    query: CollectionQuery,
    idempotency_key: str | None,
) -> Task:
    await asyncio.to_thread(gateway.intake.check_room)
    async with labelled_images(request, gateway) as upload:
        task = await gateway.intake.submit(query, upload, idempotency_key, caller.key_id)
    logs.task_id.set(task.id)
    log.info("Accepted a task of %d images.", task.accepted)
    response.headers["Location"] = f"/tasks/{task.id}"
    return task


@router.get("/tasks", dependencies=[TEACH])
def list_tasks(gateway: Services, query: Annotated[ListQuery, Query()]) -> Page[Task]:
    """Newest first."""
    return gateway.tasks.page(query)


@router.get("/tasks/{task_id}")
async def get_task(request: Request, gateway: Services, task: OwnTask, query: Annotated[TaskQuery, Query()]) -> Task:
    if task.status in ENDED or not query.wait:
        return task
    return await while_connected(request, gateway.tasks.wait(task.id, query.wait))


@router.get("/tasks/{task_id}/report")
def get_report(gateway: Services, task: OwnTask) -> Report:
    return gateway.tasks.report(task.id)


@router.post("/tasks/{task_id}/cancel")
def cancel_task(gateway: Services, task: OwnTask) -> Task:
    return gateway.tasks.cancel(task.id)


@router.post("/tasks/{task_id}/retry")
def retry_task(gateway: Services, task: OwnTask) -> Task:
    """Queue a failed or cancelled task again. Its upload is kept for seven days."""
    return gateway.intake.retry(task.id)


@router.post("/admin/tasks/{task_id}/undo", dependencies=[Depends(Needs("admin", in_queried_collection=False))])
def undo_task(gateway: Services, task: OwnTask) -> VersionInfo:
    """Take back this task alone. What it replaced, moved or removed counts again."""
    return gateway.contents.undo(task.id)
