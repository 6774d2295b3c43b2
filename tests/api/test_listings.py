"""What a screen needs to know before it offers something: a key's collections, what can be undone, a picture."""

import io

from PIL import ExifTags, Image

from tests.support.answers import refused
from tests.support.pictures import drawing, encoded, photo, photos, zipped


def test_a_key_is_told_only_the_collections_that_it_may_ask(service, client, taught):
    client.create_collection(client.collection)

    def listed(role, **limit):
        key = client.create_key(role, **limit).key
        return service.http.get("/me", headers={"Authorization": f"Bearer {key}"}).json()["collections"]

    assert {client.collection, taught.collection} <= set(listed("predict"))
    assert listed("teach", collection=client.collection) == [client.collection]
    assert listed("monitor") == []


def test_a_task_is_in_effect_until_it_is_undone_and_again_after_a_restore(client):
    first, again = (client.learn(zipped(photos("disc", each=3))) for _ in range(2))
    removal = client.change_images(remove=[next(client.images()).id])

    def in_effect():
        return [client.task(task_id).in_effect for task_id in (first.id, again.id, removal.task_id)]

    assert in_effect() == [True, False, True]
    client.undo(removal.task_id)
    assert in_effect() == [True, False, False]
    client.undo(first.id)
    assert in_effect() == [False, False, False]
    client.restore_version(first.version)
    assert in_effect() == [True, False, False]


def test_exactly_the_versions_listed_as_restorable_restore(client, http):
    first, second = (client.learn(photo(kind), label=kind) for kind in ("disc", "grid"))
    client.remove_expert(second.expert_id, purge=True)
    versions = list(client.versions())[:3]
    assert [(entry.task_id, entry.restorable) for entry in versions] == [
        (None, True),
        (second.id, False),
        (first.id, True),
    ]
    assert [http("POST", f"/admin/versions/{entry.version}/restore").status_code for entry in versions[1:]] == [
        409,
        200,
    ]


def test_a_picture_is_upright_small_and_without_metadata(http):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "someone"
    shown = http("POST", "/predict/picture", content=encoded(drawing("disc").resize((2048, 1024)), "TIFF", exif=exif))
    image = Image.open(io.BytesIO(shown.content))
    assert (image.format, image.size, dict(image.getexif())) == ("JPEG", (512, 1024), {})
    refused(http("POST", "/predict/picture", content=b"words"), 415, "not an image")
