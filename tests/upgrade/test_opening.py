"""What release 0.1 stored opens whole: its data folder, its PostgreSQL database and its backup."""

import shutil
from contextlib import closing
from importlib.resources import files

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from pedcc import Client, Recogniser
from pedcc.errors import Conflict
from pedcc.registry.database import Database
from pedcc.schemas.catalogue import ClassQuery
from pedcc.services.admin import backups
from pedcc.settings import Settings
from tests.support.installation import Installation
from tests.support.pictures import KINDS, photo
from tests.support.processes import Service

PHOTOS = [photo(kind, 50) for kind in KINDS]


def load_into_postgresql(registry, url):
    """The same rows, in a database that has only release 0.1's schema."""
    config, schema = Config(), sa.MetaData()
    config.set_main_option("script_location", str(files("pedcc_migrations")))
    source, target = Database(f"sqlite:///{registry}"), Database(url)
    with closing(source), closing(target), source.read() as reading, target.write() as writing:
        config.attributes["connection"] = writing
        command.upgrade(config, "0001")
        schema.reflect(reading)
        for table in schema.sorted_tables:
            query = sa.select(*(column for column in table.c if column.name != "position")).order_by(*table.primary_key)
            writing.execute(table.delete())
            writing.execute(table.insert(), [dict(row) for row in reading.execute(query).mappings()])


@pytest.fixture(params=["folder", "postgresql", "backup"])
def opened(request, released, tmp_path):
    places = {}
    if request.param == "backup":
        backups.restore(Settings(data_dir=tmp_path / "data"), released / "backup.zip")
    else:
        shutil.copytree(released / "data", tmp_path / "data")
    if request.param == "postgresql":
        places = {"database_url": request.getfixturevalue("postgres").new_database()}
        load_into_postgresql(tmp_path / "data" / "registry.sqlite", places["database_url"])
    with Installation(tmp_path, **places) as installation:
        yield installation


def classes_of(installation):
    return {entry.label: entry.model_dump() for entry in installation.contents.classes(ClassQuery()).items}


def assert_answers_as_released(found, version):
    """Of the kinds that were taught. What the others are taken for is a matter of the last digits."""
    for kind, now, then in zip(KINDS, found, version["answers"], strict=True):
        if {"grid": "Gitter"}.get(kind) in version["classes"] or kind in version["classes"]:
            if kind == "dots" and "spots" in version["classes"]:  # one drawing under two labels
                assert now.label in ("dots", "spots")
                continue
            assert (now.label, now.expert_id, now.metadata) == (then["label"], then["expert_id"], then["metadata"])
            assert now.confidence == pytest.approx(then["confidence"], abs=0.05)


def within(then, now):
    """`now`, without the fields that are new."""
    if isinstance(then, dict):
        return {name: within(value, now[name]) for name, value in then.items()}
    return [within(*pair) for pair in zip(then, now, strict=True)] if isinstance(then, list) else now


def test_a_service_on_the_old_folder_says_what_the_old_one_said_and_finishes_its_task(released, said, tmp_path):
    shutil.copytree(released / "data", tmp_path / "data")
    with Service(tmp_path) as service:
        for path, then in said["pages"].items():
            assert within(then, service.http.get(path).json()) == then, path
        till, admin = Client(service.url, said["key"]), service.client()
        assert_answers_as_released(map(till.predict, PHOTOS), [*said["versions"].values()][-1])
        assert service.client("no-encoder").predict(photo("dots", 50)).label == "dots"
        assert admin.task(said["tasks"]["evaluation"]["id"]).kind == "evaluate"

        assert admin.wait(said["tasks"]["queued"]["id"]).accepted == 10
        assert admin.wait(admin.retry(said["tasks"]["cancelled"]["id"]).id).classes == ["cross"]
        assert service.client("waiting").predict(photo("cross", 50)).label == "cross"
        assert [collection.keep_images for collection in admin.collections()] == [False] * 3
        assert not service.stored("images")
    assert "Traceback" not in service.log


def test_every_old_version_restores_with_its_classes(opened, said):
    assert not opened.collections.get("default").keep_images
    needs_purged = said["tasks"]["purged"]["version"]
    for number, then in said["versions"].items():
        if int(number) == needs_purged:
            with pytest.raises(Conflict, match="purged"):
                opened.contents.restore("default", needs_purged)
        else:
            opened.contents.restore("default", int(number))
            assert classes_of(opened) == {label: entry | {"group": None} for label, entry in then["classes"].items()}
    assert_answers_as_released(opened.predict(PHOTOS), then)


def test_every_old_version_answers_as_it_did(upgraded, said):
    for number, then in said["versions"].items():
        if int(number) != said["tasks"]["purged"]["version"]:
            upgraded.contents.restore("default", int(number))
            assert_answers_as_released(upgraded.predict(PHOTOS), then)


def test_the_old_backup_predicts_with_no_server(released, said):
    recogniser = Recogniser(released / "backup.zip")
    assert_answers_as_released(map(recogniser.predict, PHOTOS), [*said["versions"].values()][-1])


# From the version that a task made, or the last: the tasks whose experts are removed in turn, and the class's images.
UNDOING = [
    (None, "Gitter", {"nested replace": 6, "replace": 8}),
    ("replace", "Gitter", {"replace": 8}),
    ("nested replace", "Gitter", {"nested replace": 6, "replace": 8}),
    (None, "dots", {"replace of spots": 7}),  # they follow the merge; `second` was removed after it
    ("replace of spots", "spots", {"replace of spots": 7}),
    ("replace of triangle", "triangle", {"replace of triangle": 6}),
    (None, "triangle", {"replace of the purged": 5, "replace of triangle": None}),  # what was removed stays away
]


def test_removing_the_expert_of_an_old_replace_brings_the_earlier_photos_back(opened, said):
    last = max(map(int, said["versions"]))
    for start, label, steps in UNDOING:
        opened.contents.restore("default", said["tasks"][start]["version"] if start else last)
        before = classes_of(opened)
        for task, images in steps.items():
            opened.contents.remove_expert("default", said["tasks"][task]["expert_id"], purge=False)
            expected = before | {label: before[label] | {"images": images}}
            assert classes_of(opened) == {k: v for k, v in expected.items() if v["images"]}, (start, task)
            statistics = opened.snapshot().base.experts.pooled.statistics
            assert dict(zip(statistics.labels, statistics.counts, strict=True)) == opened.counts()


def test_an_old_replace_that_was_replaced_again_is_undone_alone(upgraded, said):
    upgraded.contents.undo(said["tasks"]["replace"]["id"])
    assert upgraded.counts()["Gitter"] == 5
    upgraded.contents.undo(said["tasks"]["nested replace"]["id"])
    assert upgraded.counts()["Gitter"] == 8
    (answer,) = upgraded.predict([photo("grid", 50)])
    assert (answer.label, answer.metadata) == ("Gitter", {"sku": "007"})
    assert answer.expert_id == said["tasks"]["first"]["expert_id"]
