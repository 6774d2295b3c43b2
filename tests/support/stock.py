"""Stock an installation with ready-made experts. The benchmarks use this too."""

import uuid
from contextlib import closing

from pedcc.ml.encoders.spec import BALANCED, spec_to_json
from pedcc.registry.publishing import NewExpert, publish
from pedcc.registry.tasks import NewTask, TaskSummary
from pedcc.schemas.tasks import TaskOptions
from pedcc.services.backend import Backend
from pedcc.settings import Settings
from pedcc.storage.files import save_artifact


def stock(folder, collection, experts, spec=BALANCED):
    """Publish experts as a worker would, for the service that will start in `folder`."""
    backend = Backend(Settings(data_dir=folder / "data"))
    with closing(backend.database):
        for expert in experts:
            sums, data, task_id = expert.statistics, expert.to_bytes(), uuid.uuid4().hex
            summary = TaskSummary(int(sums.counts.sum()), list(sums.labels), [], [])
            task = NewTask(task_id, collection, TaskOptions(), None, spec_to_json(spec), "", None)
            backend.tasks.add(task, summary)
            key = save_artifact(backend.store, task_id, 1, data)
            outputs = list(zip(sums.labels, sums.counts.tolist(), strict=True))
            stored = NewExpert(expert.architecture, key, len(data), {}, {}, outputs)
            publish(backend.database, backend.leases.claim("stock"), stored, summary, lambda *_: [])
