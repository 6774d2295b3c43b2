"""After any history, a collection is what a fresh one would be, taught with the images that it now holds."""

import itertools
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from pedcc.errors import Conflict
from pedcc.ml.gate.statistics import measure, pool
from pedcc.ml.scorer import Scorer
from pedcc.ml.training.experts import Images, train_on
from pedcc.ml.training.recipes import recipe_for
from pedcc.registry.editor import Editor
from pedcc.registry.tables import CORRECTION
from pedcc.schemas.catalogue import ClassQuery
from pedcc.schemas.images import ImageChanges, ImageQuery
from pedcc.services.backend import Backend
from pedcc.services.library.images import ImageLibrary
from pedcc.services.versions.sums_cache import load_snapshot
from pedcc.settings import Settings
from tests.support.features import clusters
from tests.support.stock import digest_of_features, teach_features

# Twelve images of four kinds. The last two of each kind are near copies of one another.
FEATURES = clusters(range(4), 3, noise=0.1).features.astype(np.float16).astype(np.float32)
GROUPS = [f"group {image - (image % 3 == 2):02}" for image in range(12)]
QUESTIONS = clusters(range(4), 5, seed=9, noise=0.1).features
LABELS, IMAGES, NAMES = st.sampled_from("abcd"), st.integers(0, 11), itertools.count()


def replay(steps):
    """The label of each image. A step that finds its image gone loses its word on it."""
    held = {}
    for kind, said, replaced in steps.values():
        if kind == "merge":
            held = {image: said.get(label, label) for image, label in held.items()}
            continue
        if kind == "change":
            for image in said.keys() - held.keys():
                del said[image]
        held = {image: label for image, label in held.items() if label not in replaced} | said
        held = {image: label for image, label in held.items() if label}
    return held


class History(RuleBasedStateMachine):
    def __init__(self, backend):
        super().__init__()
        self.backend, self.editor, self.library = backend, Editor(backend.database), ImageLibrary(backend)
        self.name, self.steps, self.versions, self.snapshot = f"c{next(NAMES)}", {}, {}, None
        self.ids = {}

    @property
    def held(self):
        return replay(self.steps)

    def _teach(self, collection, labels, **options):
        images = Images(list(labels.values()), FEATURES[list(labels)])
        network = train_on(images, recipe_for(epochs=20)).network
        return teach_features(self.backend, collection, images, network, groups=[GROUPS[i] for i in labels], **options)

    @rule(labels=st.dictionaries(IMAGES, LABELS, min_size=1, max_size=6), replace=st.booleans())
    def teach(self, labels, replace):
        before, replaced = self.held, set(labels.values()) if replace else set()
        task = self.backend.tasks.get(self._teach(self.name, labels, replace=replace))
        news = {image: label for image, label in labels.items() if before.get(image) != label}
        removed = [image for image, label in before.items() if label in replaced and image not in labels]
        assert (task.already_taught, task.relabelled) == (len(labels) - len(news), len(news.keys() & before.keys()))
        assert (task.removed, bool(task.expert_id)) == (len(removed), bool(news or removed))
        if news or removed:
            self.steps[task.id] = "teach", dict(labels if replace else news), replaced

    @precondition(lambda self: self.held)
    @rule()
    def teach_again(self):
        version = self.backend.catalogue.latest(self.name)
        self.teach(self.held, replace=False)
        assert self.backend.catalogue.latest(self.name) == version

    @precondition(lambda self: self.held)
    @rule(data=st.data())
    def relabel_and_remove(self, data):
        held = self.held
        wishes = data.draw(st.dictionaries(st.sampled_from(sorted(held)), st.none() | LABELS, min_size=1, max_size=4))
        changes = ImageChanges(
            relabel=[{"id": self.ids[image], "label": label} for image, label in wishes.items() if label],
            remove=[self.ids[image] for image, label in wishes.items() if not label],
        )
        if task_id := self.library.change(self.name, changes, "admin").task_id:
            self.steps[task_id] = "change", {i: label for i, label in wishes.items() if held[i] != label}, set()

    @precondition(lambda self: len(set(self.held.values())) > 1)
    @rule(data=st.data())
    def merge(self, data):
        source, target, *_ = data.draw(st.permutations(sorted(set(self.held.values()))))
        classes = self.snapshot.description.classes
        made = self.editor.merge_class(self.name, classes[source].id, classes[target].id)
        self.steps[made.version] = "merge", {source: target}, set()

    @precondition(lambda self: any(isinstance(step, str) for step in self.steps))
    @rule(data=st.data())
    def undo(self, data):
        tasks = [step for step in self.steps if isinstance(step, str)]
        task_id = tasks[data.draw(st.integers(0, len(tasks) - 1))]
        if self.steps.pop(task_id)[1]:
            self.editor.undo(task_id)
        with pytest.raises(Conflict):
            self.editor.undo(task_id)

    @precondition(lambda self: self.versions)
    @rule(data=st.data())
    def restore(self, data):
        version = data.draw(st.sampled_from(sorted(self.versions)))
        self.editor.restore(self.name, version)
        self.steps = {step: (kind, dict(said), rest) for step, (kind, said, rest) in self.versions[version].items()}

    @invariant()
    def counts_and_sums_are_those_of_the_images_held(self):
        catalogue, held = self.backend.catalogue, self.held
        if not (version := catalogue.latest(self.name)):
            return
        self.versions[version.number] = {step: (k, dict(said), rest) for step, (k, said, rest) in self.steps.items()}
        listed = self.library.page(ImageQuery(collection=self.name)).items
        known = {digest_of_features(FEATURES[image]): image for image in range(len(FEATURES))}
        self.ids = {known[info.digest]: info.id for info in listed}
        assert sorted((known[info.digest], info.label) for info in listed) == sorted(held.items())
        classes = catalogue.classes(ClassQuery(collection=self.name)).items
        assert sorted((entry.label, entry.images) for entry in classes) == sorted(Counter(held.values()).items())

        self.snapshot = load_snapshot(self.backend, version, catalogue.describe(version), self.snapshot)
        if not held:
            assert self.snapshot.ensemble is None
            return
        photos = {(GROUPS[image], label): [] for image, label in held.items()}
        for image, label in held.items():
            photos[GROUPS[image], label].append(FEATURES[image])
        fresh = measure(np.array([np.mean(copies, axis=0) for copies in photos.values()]), [k for _, k in photos])
        names = self.snapshot.description.labels
        sums = pool([self.snapshot.base.images.statistics.relabelled(names)])
        assert (sums.labels, sums.counts.tolist(), sums.degrees) == (fresh.labels, fresh.counts.tolist(), fresh.degrees)
        assert sums.means == pytest.approx(fresh.means, abs=1e-6)
        assert sums.scatter == pytest.approx(fresh.scatter, abs=1e-6)

    def teardown(self):
        """The labels agree wherever the fresh collection is sure. A correction also draws its own look-alikes."""
        if not (self.held and self.snapshot and self.snapshot.ensemble):
            return
        self._teach(name := f"fresh-{self.name}", self.held)
        version = self.backend.catalogue.latest(name)
        fresh = load_snapshot(self.backend, version, self.backend.catalogue.describe(version), None).ensemble
        experts = self.snapshot.description.experts.values()
        corrected = {held.label for expert in experts for held in expert.outputs if held.output == CORRECTION}
        for features in QUESTIONS:
            expected, found = (Scorer(each).answer(features).top[0] for each in (fresh, self.snapshot.ensemble))
            assert expected.confidence < 0.9 or found.label in {expected.label, *corrected}


@pytest.mark.parametrize(("kind", "histories"), [("sqlite", 30), ("postgresql", 6)])
def test_any_history_ends_as_a_fresh_collection_of_the_same_images(request, tmp_path, kind, histories):
    url = request.getfixturevalue("postgres").new_database() if kind == "postgresql" else None
    backend = Backend(Settings(data_dir=tmp_path, database_url=url))
    with closing(backend.database):
        run_state_machine_as_test(
            lambda: History(backend), settings=settings(max_examples=histories, stateful_step_count=25)
        )
