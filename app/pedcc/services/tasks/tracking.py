"""Tasks once they are queued: read, await and cancel."""

import asyncio

from pedcc.registry.tasks import Tasks, no_such_task
from pedcc.schemas.common import ListQuery, Page
from pedcc.schemas.reports import Report
from pedcc.schemas.tasks import Task
from pedcc.services.auth.access import Caller
from pedcc.services.tasks.watcher import TaskWatcher


class TaskTracker:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._watcher = TaskWatcher(tasks)

    def get(self, task_id: str, caller: Caller) -> Task:
        """A task's id finds it in any collection that the key opens."""
        task = self._tasks.get(task_id)
        if not caller.may_open(task.collection):
            raise no_such_task(task_id)
        return task

    async def wait(self, task_id: str, seconds: float) -> Task:
        await self._watcher.until_ended(task_id, seconds)
        return await asyncio.to_thread(self._tasks.get, task_id)

    def stop_waiting(self) -> None:
        self._watcher.stop()

    def page(self, query: ListQuery) -> Page[Task]:
        return self._tasks.page(query)

    def report(self, task_id: str) -> Report:
        return self._tasks.report(task_id)

    def cancel(self, task_id: str) -> Task:
        return self._tasks.cancel(task_id)
