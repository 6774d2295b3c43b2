"""An installation's services inside the test's own process, trainer included, for tests that need no HTTP."""

import asyncio
import io
from types import SimpleNamespace
from unittest import mock

from pedcc.datasets.members import SentFile
from pedcc.imaging.decoder import Decoder
from pedcc.registry.leases import Outdated
from pedcc.schemas.catalogue import CollectionChange
from pedcc.schemas.common import CollectionQuery
from pedcc.schemas.images import ImageQuery
from pedcc.schemas.keys import ADMIN_KEY_ID
from pedcc.schemas.predictions import PredictQuery
from pedcc.schemas.tasks import RebuildRequest, TaskOptions
from pedcc.services.admin.collections import CollectionAdmin
from pedcc.services.admin.contents import Contents
from pedcc.services.backend import Backend
from pedcc.services.library.images import ImageLibrary
from pedcc.services.tasks import runner
from pedcc.services.tasks.intake import Intake, Upload
from pedcc.services.tasks.protocol import Outcome
from pedcc.services.tasks.retraining import Retraining
from pedcc.services.trainer.context import TrainerContext
from pedcc.services.trainer.learn import learn
from pedcc.services.trainer.rebuild import rebuild
from pedcc.services.trainer.tuning.tune import tune
from pedcc.services.versions.model import ImageFile, Model
from pedcc.settings import Settings
from tests.support.pictures import zipped

_ENCODERS = {}  # shared, since loading takes seconds


class Installation:
    def __init__(self, folder, **settings):
        self.settings = Settings(data_dir=folder / "data", **settings)
        self.backend = backend = Backend(self.settings)
        self.context = TrainerContext(backend)
        encoders = self.context.encoders
        encoders._loaded = _ENCODERS
        self.contents, self.library = Contents(backend), ImageLibrary(backend)
        self.collections = CollectionAdmin(backend, mock.Mock(), encoders.default, dispatch=lambda: None)
        self._intake = Intake(backend, Decoder(), encoders.default, SimpleNamespace(dispatch=lambda: None))
        self.retraining = Retraining(backend, SimpleNamespace(dispatch=lambda: None))
        trainer = SimpleNamespace(run=self._train, keep_warm=lambda: None)
        with mock.patch.object(runner, "TrainerProcess", return_value=trainer):
            self._runner = runner.Runner(backend, "tests")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.backend.database.close()

    def submit(self, files, collection="default", **options):
        data = zipped(files)
        upload = Upload([SentFile(b"batch.zip", len(data), lambda: io.BytesIO(data))], [], None, TaskOptions(**options))
        return asyncio.run(self._intake.submit(CollectionQuery(collection=collection), upload, None, ADMIN_KEY_ID))

    def finish(self, task_id):
        while self._runner.run_next():
            pass
        task = self.backend.tasks.get(task_id)
        assert task.status == "succeeded", task.error
        return task

    def learn(self, files, collection="default", **options):
        return self.finish(self.submit(files, collection, **options).id)

    def rebuild(self, collection="default", **asked):
        return self.finish(self.retraining.rebuild(collection, RebuildRequest(**asked), ADMIN_KEY_ID).id)

    def configure(self, collection="default", **changes):
        return self.collections.configure(collection, CollectionChange(**changes))

    def snapshot(self, collection="default"):
        return self.context.snapshot(self.backend.catalogue.latest(collection))

    def counts(self, collection="default"):
        catalogue = self.backend.catalogue
        return dict(catalogue.describe(catalogue.latest(collection)).image_counts())

    def images(self, collection="default"):
        return self.library.page(ImageQuery(collection=collection, limit=1000)).items

    def predict(self, files, collection="default"):
        snapshot = self.snapshot(collection)
        encoder = self.context.encoder(snapshot.description.encoder, lambda _: None)
        model = Model(snapshot, encoder, PredictQuery(collection=collection))
        return [model.predict(ImageFile(self.context.decoder, lambda data=data: io.BytesIO(data))) for data in files]

    def _train(self, lease, _):
        try:
            return {"learn": learn, "rebuild": rebuild, "tuning": tune}[lease.kind](self.context, lease, lambda _: None)
        except Outdated:
            return Outcome(outdated=True)
