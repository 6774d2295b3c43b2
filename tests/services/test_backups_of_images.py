import zipfile

import pytest

from pedcc import Recogniser
from pedcc.errors import Damaged, NotFound
from pedcc.services.admin import backups
from pedcc.services.admin.cleanup import clean_up
from pedcc.settings import Settings
from tests.support.installation import Installation
from tests.support.pictures import photo, photos

FILES = photos("disc", "grid")


@pytest.fixture
def source(tmp_path):
    with Installation(tmp_path / "source") as installation:
        installation.learn(FILES)
        yield installation


def restored(path, folder, **settings):
    backups.restore(Settings(data_dir=folder / "data", **settings), path)
    return Installation(folder, **settings)


def kept(installation):
    library, images = installation.library, installation.images()
    assert all(library.thumbnail("default", image.id).startswith(b"\xff\xd8") for image in images)
    return {image.name: library.file("default", image.id)[1] for image in images}


def labels(path):
    recogniser = Recogniser(path)
    return [recogniser.predict(photo(kind, 50)).label for kind in ("disc", "grid")]


def test_images_and_their_history_go_to_postgresql_and_s3_and_back(source, postgres, s3, tmp_path, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    replace = source.learn(photos("disc", start=10), replace=True)
    backups.back_up(source.settings, tmp_path / "there.zip")
    places = {"database_url": postgres.new_database(), "storage_url": s3.new_prefix()}
    with restored(tmp_path / "there.zip", tmp_path / "far", orphan_seconds=1e-6, **places) as far:
        clean_up(far.backend)
        assert (far.images(), kept(far)) == (source.images(), kept(source))
        backups.back_up(far.settings, tmp_path / "back.zip")
    with restored(tmp_path / "back.zip", tmp_path / "home") as home:
        home.contents.undo(replace.id)
        assert kept(home) == FILES
        assert home.learn(FILES).already_taught == 10
    assert labels(tmp_path / "back.zip") == ["disc", "grid"]


def test_a_backup_without_images_answers_and_keeps_them_once_they_are_sent_again(source, tmp_path):
    backups.back_up(source.settings, tmp_path / "backup.zip", images=False)
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert not [name for name in archive.namelist() if name.startswith("images/")]
    assert labels(tmp_path / "backup.zip") == ["disc", "grid"]
    with restored(tmp_path / "backup.zip", tmp_path / "target") as target:
        with pytest.raises(NotFound, match="not kept"):
            kept(target)
        assert target.learn(FILES).already_taught == 10
        assert kept(target) == FILES


@pytest.mark.parametrize("before", ["purges", "count_experts"])  # when the registry is copied, and then the files
@pytest.mark.parametrize("change", ["image", "expert", "keep_images"])
def test_a_backup_is_whole_although_files_are_erased_meanwhile(source, tmp_path, monkeypatch, before, change):
    image, task, original = source.images()[0], source.learn(photos("dots")), getattr(backups, before)

    def erase_first(database):
        monkeypatch.setattr(backups, before, original)
        if change == "image":
            source.library.remove("default", image.id, "admin", purge=True)
        elif change == "expert":
            source.contents.remove_expert("default", task.expert_id, purge=True)
        else:
            source.configure(keep_images=False)
        return original(database)

    monkeypatch.setattr(backups, before, erase_first)
    backups.back_up(source.settings, tmp_path / "backup.zip")
    with restored(tmp_path / "backup.zip", tmp_path / "target") as target:
        assert target.images() == source.images()
        assert sum(image.kept for image in target.images()) == {"image": 14, "expert": 10, "keep_images": 0}[change]
        assert target.predict([photo("grid", 50)])[0].label == "grid"


def test_a_damaged_image_is_named_and_the_rest_can_be_saved(source, tmp_path):
    digest = source.images()[0].digest
    next(source.settings.data_dir.rglob(digest)).write_bytes(b"something else")
    with pytest.raises(Damaged, match=f"{digest}.*leave the images out"):
        backups.back_up(source.settings, tmp_path / "backup.zip")
    assert backups.back_up(source.settings, tmp_path / "backup.zip", images=False) == 1
