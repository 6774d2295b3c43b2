import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from pedcc import Client, Recogniser
from pedcc.arrays import unit
from pedcc.datasets.pack import read_manifest
from pedcc.datasets.references import digest_of, referenced
from pedcc.errors import Conflict, Damaged
from pedcc.imaging.decoder import Decoder
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import BALANCED
from pedcc.ml.experts.expert import Expert
from pedcc.services.admin import backups
from pedcc.settings import Settings
from tests.support.answers import answers, roughly
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import Service

FIXTURES = Path(__file__).parents[1] / "fixtures"
KEPT = [*photos("disc", "grid", "cross", "dots").values(), photo("stripes")]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A backup of a running service, the answers that it gave, and one of its keys."""
    folder = tmp_path_factory.mktemp("saved")
    with Service(folder) as service:
        client = service.client()
        client.learn(zipped(photos("disc", "grid")))
        client.learn(zipped(photos("cross", "dots")))
        client.learn(photo("stripes"), label="disc")
        client.set_metadata("grid", {"sku": "007"})
        key = client.create_key("teach").key
        client.learn(zipped(photos("disc", "grid")), architecture="lenet", epochs=10_000, wait=False)
        backups.back_up(Settings(data_dir=service.data_dir), folder / "backup.zip")
        return folder / "backup.zip", answers(client), key


def test_a_backup_predicts_with_no_server(saved):
    assert answers(Recogniser(saved[0])) == roughly(saved[1])


@pytest.mark.parametrize("target", ["embedded", "distributed"])
def test_a_restored_installation_answers_as_before_and_goes_on_learning(saved, target, request, tmp_path, monkeypatch):
    (path, before, key), places, aws = saved, {}, {}
    if target == "distributed":
        s3, postgres = map(request.getfixturevalue, ("s3", "postgres"))
        places, aws = {"database_url": postgres.new_database(), "storage_url": s3.new_prefix()}, s3.environment
    for name, value in aws.items():
        monkeypatch.setenv(name, value)
    settings = Settings(data_dir=tmp_path / "data", **places)
    assert backups.restore(settings, path) == 3
    with pytest.raises(Conflict, match="already holds data"):
        backups.restore(settings, path)
    with Service(tmp_path, **places) as service:
        client = Client(service.url, key)
        assert answers(client) == roughly(before)
        assert {service.client().image_file(image.id) for image in service.client().images()} == set(KEPT)
        assert [task.status for task in client.tasks()] == ["cancelled", *["succeeded"] * 3]
        assert client.learn(zipped(photos("triangle"))).version == 5
        assert backups.back_up(settings, tmp_path / "again.zip") == 4


def test_a_damaged_backup_restores_nothing(saved, tmp_path):
    data = bytearray(saved[0].read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "damaged.zip").write_bytes(data)
    with pytest.raises(Damaged, match="not a whole pedcc backup"):
        backups.restore(Settings(data_dir=tmp_path), tmp_path / "damaged.zip")
    assert backups.restore(Settings(data_dir=tmp_path), saved[0]) == 3


def repacked(changes):
    with zipfile.ZipFile(FIXTURES / "backup-1.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return zipped(files | {name: change(files[name]) for name, change in changes.items()})


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("registry.sqlite", lambda data: b""),
        ("registry.sqlite", lambda data: b"some text" * 99),
        ("registry.sqlite", lambda data: data[: len(data) // 2]),
        ("registry.sqlite", lambda data: data[:-8192] + b"\xff" * 8192),
        ("pedcc-backup.json", lambda data: b"[]"),
    ],
)
def test_a_sound_zip_with_damage_inside_is_refused(tmp_path, name, change):
    (tmp_path / "backup.zip").write_bytes(repacked({name: change}))
    with pytest.raises(Damaged, match="not a whole pedcc backup"):
        backups.restore(Settings(data_dir=tmp_path), tmp_path / "backup.zip")


@pytest.mark.parametrize("member", ["pedcc-backup.json", "registry.sqlite", "artifacts/"])
@pytest.mark.parametrize(("field", "value"), [("compress_type", 77), ("flag_bits", 1)])
def test_an_unknown_compression_method_or_a_password_is_named(tmp_path, member, field, value):
    (tmp_path / "backup.zip").write_bytes(repacked({}))
    with zipfile.ZipFile(tmp_path / "backup.zip", "a") as archive:
        setattr(next(info for info in archive.infolist() if info.filename.startswith(member)), field, value)
        archive.comment = b"makes zipfile write the directory again"
    with pytest.raises(Damaged, match="encrypted, or compressed"):
        backups.restore(Settings(data_dir=tmp_path), tmp_path / "backup.zip")


def test_a_backup_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / "newer.zip").write_bytes(zipped({"pedcc-backup.json": json.dumps({"format": 99})}))
    with pytest.raises(Damaged, match="newer pedcc"):
        Recogniser(tmp_path / "newer.zip")


class TestStoredFormats:
    """These files are never rewritten. A new format gets a new one."""

    @pytest.fixture
    def stored(self):
        with zipfile.ZipFile(FIXTURES / "backup-1.zip") as archive:
            return [Expert.from_bytes(archive.read(name)) for name in archive.namelist() if "artifacts/" in name]

    def test_backup_1_with_registry_0001(self, tmp_path):
        headed, own = (Recogniser(FIXTURES / "backup-1.zip", name) for name in ("default", "no-encoder"))
        found = [headed.predict(image) for image in (photo("disc", 50), photo("grid", 50), photo("cross"))]
        assert [answer.label for answer in found] == ["Päron", "grid", "Päron"]
        assert found[0].metadata == {"sku": "007"}
        assert [own.predict(photo(kind, 50)).label for kind in ("dots", "stripes")] == ["dots", "stripes"]
        assert backups.restore(Settings(data_dir=tmp_path), FIXTURES / "backup-1.zip") == 3

    def test_expert_1(self, stored):
        assert {
            expert.network and expert.network.architecture: expert.statistics.counts.tolist() for expert in stored
        } == {
            "head": [3, 3],
            None: [1],
            "lenet": [5, 5],
        }
        assert all(np.isfinite(expert.statistics.scatter).all() for expert in stored)

    def test_the_encoder_still_gives_the_features_that_experts_stored(self, stored):
        ((then,),) = [expert.corrections.features for expert in stored if expert.corrections.labels]
        pixels = Decoder().decode(io.BytesIO(photo("cross")), BALANCED.size)
        now = every_view(Encoders(Settings().cache_dir).get(BALANCED), pixels)
        assert np.sum(unit(then) * unit(now), axis=1).min() > 0.98
        for features in (then, now):  # the class token, and the mean patch
            assert np.linalg.norm(features.reshape(2, 2, -1), axis=2) == pytest.approx(np.array([[1, 0.4]] * 2), 0.01)

    def test_pack_1(self):
        with (FIXTURES / "upload-1.pack").open("rb") as pack:
            (sample,) = read_manifest(pack).samples
            pack.seek(sample.offset)
            assert (sample.label, pack.read(sample.size)[:4]) == ("Päron", b"\x89PNG")

    def test_backup_2_with_registry_0004_and_expert_2(self, tmp_path):
        own = Recogniser(FIXTURES / "backup-2.zip")
        assert [own.predict(photo(kind, 50)).label for kind in ("disc", "cross")] == ["Päron", "cross"]
        assert backups.restore(Settings(data_dir=tmp_path), FIXTURES / "backup-2.zip") == 1
        assert len(list(tmp_path.glob("store/*/images/*/*"))) == 2 * 10

    def test_pack_2(self):
        with (FIXTURES / "upload-2.pack").open("rb") as pack:
            (sample,) = read_manifest(pack).samples
            pack.seek(sample.offset)
            assert (sample.label, referenced(pack.read(sample.size))) == ("Päron", digest_of(b"a file"))
