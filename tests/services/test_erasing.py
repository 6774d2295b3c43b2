"""What is purged, deleted or expired is gone from the store and from the registry's file."""

import pytest
import sqlalchemy as sa

from pedcc.errors import Conflict
from pedcc.registry.tables import features, images
from pedcc.services.admin.cleanup import clean_up
from tests.support.installation import Installation
from tests.support.pictures import photo, photos

PRIVATE = {"disc/private.jpg": photo("disc", 30)}


@pytest.fixture
def installation(tmp_path):
    with Installation(tmp_path) as installation:
        yield installation


def private_image(installation):
    (image,) = [image for image in installation.images() if image.name in PRIVATE]
    return image


def traces_of(installation, image):
    """A piece of each thing that is stored about it."""
    with installation.backend.database.read() as connection:
        row = connection.execute(
            sa.select(images.c.sketch, features.c.vector).join(features).filter_by(image_id=image.id)
        )
        wholes = [*row.one(), installation.library.thumbnail("default", image.id), *PRIVATE.values()]
    return [image.digest.encode(), *(whole[len(whole) // 2 :][:48] for whole in wholes)]


def found(installation, traces):
    paths = [path for path in installation.settings.data_dir.rglob("*") if path.is_file()]
    everything = b"".join(bytes(path) + path.read_bytes() for path in paths)
    return [trace in everything for trace in traces]


@pytest.mark.parametrize("what", ["image", "expert", "collection"])
def test_nothing_of_a_photo_is_left_even_if_a_cancelled_task_had_sent_it_too(installation, what):
    installation.learn(photos("disc", "grid"))
    cancelled = installation.backend.tasks.cancel(installation.submit(PRIVATE | photos("cross")).id)
    task = installation.learn(PRIVATE | photos("dots"))
    image = private_image(installation)
    traces = traces_of(installation, image)
    assert all(found(installation, traces))
    if what == "image":
        installation.library.remove("default", image.id, "admin", purge=True)
    elif what == "expert":
        installation.contents.remove_expert("default", task.expert_id, purge=True)
    else:
        installation.collections.delete("default")
    assert not any(found(installation, traces))
    if what != "collection":
        assert [answer.label for answer in installation.predict([photo("disc", 50)])] == ["disc"]
        with pytest.raises(Conflict, match="no longer kept"):
            installation.backend.tasks.retry(cancelled.id)


def test_a_purge_leaves_another_collections_copy_and_its_stopped_tasks(installation):
    for collection in ("default", "other"):
        installation.learn(PRIVATE | photos("grid", each=2), collection)
    cancelled = installation.backend.tasks.cancel(installation.submit(photos("cross"), "other").id)
    installation.library.remove("default", private_image(installation).id, "admin", purge=True)
    (other,) = [image for image in installation.images("other") if image.name in PRIVATE]
    assert installation.library.file("other", other.id)[1] == PRIVATE[other.name]
    assert installation.finish(installation.backend.tasks.retry(cancelled.id).id).accepted == 5


def test_a_report_expires_by_its_setting_and_its_task_stays(installation, tmp_path):
    task = installation.learn(photos("disc", "grid"))
    clean_up(installation.backend)
    assert installation.backend.tasks.report(task.id).images == 10
    with Installation(tmp_path, report_seconds=1e-6) as impatient:
        clean_up(impatient.backend)
    with pytest.raises(Conflict, match=r"expired.*PEDCC_REPORT_SECONDS"):
        installation.backend.tasks.report(task.id)
    assert installation.backend.tasks.get(task.id) == task
