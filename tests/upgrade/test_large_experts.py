"""An expert of release 0.1 kept the features of only 2,000 of its images. Made-up features stand in for the photos."""

import hashlib
import uuid
from collections import Counter
from dataclasses import replace

import pytest

from pedcc.ml.experts.expert import Expert
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import measure
from pedcc.registry.features import Features
from pedcc.registry.planning import Lesson, Sent, plan_now
from pedcc.registry.publishing import Learned, NewNetwork, publish
from pedcc.registry.records import NewRecord, image_id
from pedcc.registry.tasks import NewTask, TaskSummary
from pedcc.schemas.tasks import TaskOptions
from pedcc.services.trainer.adoption import adopt_known
from pedcc.services.versions.image_sums import to_vector
from tests.support.features import clusters, expert_for
from tests.support.installation import Installation
from tests.support.stock import stock
from tests.support.sums import assert_same_sums, sums_of

# Three large classes, and many so small that the sample misses some of them.
OLD = Embeddings.joined(
    Embeddings(tuple(part.labels), part.features)
    for part in (clusters(range(3), 1000, dimension=128), clusters(range(3, 103), 2, seed=1, dimension=128))
)
SAMPLE = OLD.sample()
UNSAMPLED = sorted(set(OLD.labels) - set(SAMPLE.labels))


@pytest.fixture(scope="module")
def expert():
    sums = measure(OLD.features, OLD.labels)
    network = expert_for(clusters(range(103), 1, dimension=128), epochs=1).network
    return Expert(network, sums.labels, sums, SAMPLE, OLD.rows([]))


@pytest.fixture
def upgraded(expert, tmp_path):
    stock(tmp_path, "default", [expert])
    with Installation(tmp_path) as installation:
        yield installation


def teach(installation, images):
    """The trainer's steps, without encoding and training. Return how many images were already taught."""
    backend, summary = installation.backend, TaskSummary(0, [], [], [])
    setup, version = backend.catalogue.setup("default"), backend.catalogue.latest("default")
    backend.tasks.add(NewTask(uuid.uuid4().hex, "default", TaskOptions(), None, setup.encoder, "", None), summary)
    lease, vectors = backend.leases.claim("tests"), [to_vector(features) for features in images.features]
    ids = [image_id("default", hashlib.sha256(vector).hexdigest()) for vector in vectors]
    backend.records.add(lease, [NewRecord(image, image, b"", image) for image in ids])
    backend.records.add_features(
        lease, [Features(i, setup.encoding.plain, v) for i, v in zip(ids, vectors, strict=True)]
    )
    lesson = Lesson([Sent(image, image, label) for image, label in zip(ids, images.labels, strict=True)], lease.options)
    made = plan_now(backend.database, "default", lesson, lease.turn)[1]
    adopt_known(backend, lease, version, setup.encoding, made, lambda _: None)
    publish(backend.database, lease, Learned(lesson, setup.encoding, NewNetwork(), {}), summary, lambda *_: [])
    return backend.tasks.get(lease.task_id).already_taught


def assert_holds_just(installation, images):
    assert installation.counts() == Counter(images.labels)
    assert_same_sums(sums_of(installation), measure(images.features, images.labels))


def more_of(*labels):
    more = clusters([int(label.split()[1]) for label in labels], 1, seed=2, dimension=128)
    return Embeddings(tuple(more.labels), more.features)


def test_the_whole_folder_again_counts_once_also_where_it_has_grown(upgraded):
    grown = Embeddings.joined([OLD, more_of("class 00", UNSAMPLED[0])])
    assert teach(upgraded, grown) == len(OLD.labels)
    assert_holds_just(upgraded, grown)


def test_single_classes_count_once_whether_or_not_the_sample_has_them(upgraded):
    assert teach(upgraded, OLD.where(lambda label: label in ("class 01", UNSAMPLED[0]))) == 1002
    assert upgraded.counts() == Counter(OLD.labels)
    found = sums_of(upgraded)
    assert_same_sums(found, replace(measure(OLD.features, OLD.labels), scatter=found.scatter, degrees=found.degrees))


def test_other_photos_of_a_class_that_the_sample_lacks_are_added(upgraded):
    more = clusters([int(UNSAMPLED[0].split()[1])], 2, seed=2, dimension=128)
    assert teach(upgraded, more) == 0
    assert upgraded.counts()[UNSAMPLED[0]] == 4


def test_what_came_in_parts_counts_once_when_the_whole_folder_has_been_sent(upgraded):
    for start in (0, 1):
        teach(upgraded, OLD.rows(list(range(start, len(OLD.labels), 2))))
    assert teach(upgraded, OLD) == len(OLD.labels)
    assert_holds_just(upgraded, OLD)


def test_sampled_photos_leave_the_sums_exactly(upgraded):
    some = SAMPLE.where(lambda label: label == "class 00").rows(list(range(100)))
    assert teach(upgraded, some) == 100
    assert_holds_just(upgraded, OLD)
