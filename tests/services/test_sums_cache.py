import shutil
from contextlib import closing
from unittest.mock import Mock

import pytest

from pedcc.errors import Damaged
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.scorer import Scorer
from pedcc.registry.editor import Editor
from pedcc.schemas.catalogue import ClassChange
from pedcc.services.admin.cleanup import clean_up
from pedcc.services.admin.collections import CollectionAdmin
from pedcc.services.admin.contents import Contents
from pedcc.services.backend import Backend
from pedcc.services.predict.model_cache import ModelCache
from pedcc.services.versions import sums_cache
from pedcc.services.versions.snapshots import build_snapshot
from pedcc.settings import Settings
from tests.support.features import clusters, expert_for
from tests.support.processes import eventually
from tests.support.stock import stock

QUESTIONS = clusters(range(38), 1, seed=99, noise=0.1).features


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """34 experts, of which the last shares a class, and two corrections."""
    folder = tmp_path_factory.mktemp("stocked")
    tasks = [clusters(task, 8, seed, 0.1) for seed, task in enumerate([*([k] for k in range(33)), [0, 33]])]
    fixes = [expert_for(clusters([k], 2, 50), corrected=[f"class {k:02}"]) for k in (1, 2)]
    stock(folder, "default", [*(expert_for(task, epochs=5) for task in tasks), *fixes])
    return folder / "data"


class Installation:
    def __init__(self, backend):
        self.backend, self.changes, self.reads = backend, Editor(backend.database), 0
        self._artifact, backend.artifact = backend.artifact, self._counted

    def _counted(self, key):
        self.reads += 1
        return self._artifact(key)

    @property
    def description(self):
        return self.backend.catalogue.describe(self.backend.catalogue.latest("default"))

    @property
    def pools(self):
        return list(self.backend.settings.data_dir.glob("store/*/pools/*"))

    def load(self, before=None):
        """As a gateway does. Return the snapshot and the number of experts that were read."""
        self.reads, version = 0, self.backend.catalogue.latest("default")
        loaded = sums_cache.load_snapshot(self.backend, version, self.description, before)
        return sums_cache.keep(self.backend, loaded), self.reads

    def assert_as_if_read_anew(self, snapshot):
        anew = build_snapshot(self.backend.database, self._artifact, snapshot.version, self.description)
        for features in QUESTIONS:
            found, expected = (Scorer(each.ensemble, top_k=2).answer(features) for each in (snapshot, anew))
            assert found.unknown == expected.unknown
            for this, that in zip(found.top, expected.top, strict=True):
                assert vars(this) == pytest.approx(vars(that), abs=1e-4)


@pytest.fixture
def shop(stocked, tmp_path):
    backend = Backend(Settings(data_dir=shutil.copytree(stocked, tmp_path / "data")))
    with closing(backend.database):
        yield Installation(backend)


def test_a_second_start_reads_no_expert_until_one_is_asked(shop):
    assert shop.load()[1] == 36
    snapshot, reads = shop.load()
    assert (reads, bool(snapshot.ensemble.glance)) == (0, True)
    shop.assert_as_if_read_anew(snapshot)


def test_new_experts_and_renames_build_on_the_cache_or_the_loaded_version(shop):
    first = shop.load()[0]
    ids = {label: stored.id for label, stored in shop.description.classes.items()}
    for old, new in (("class 01", "spare"), ("class 00", "class 01"), ("class 01", "class 00")):  # a swap
        shop.changes.change_class("default", ids[old], ClassChange(label=new))
    stock(shop.backend.settings.data_dir.parent, "default", [expert_for(clusters([0, 36], 8, 70), epochs=5)])
    for before in (None, first):
        snapshot, reads = shop.load(before)
        assert reads == 1
        shop.assert_as_if_read_anew(snapshot)


def test_a_merge_reads_no_expert(shop):
    first = shop.load()[0]
    ids = {label: stored.id for label, stored in shop.description.classes.items()}
    for gone, kept in (("class 33", "class 00"), ("class 01", "class 05")):  # in one expert, then in several
        shop.changes.merge_class("default", ids[gone], ids[kept])
    for before in (None, first):
        snapshot, reads = shop.load(before)
        assert (reads, len(snapshot.ensemble.labels)) == (0, 32)
        shop.assert_as_if_read_anew(snapshot)


def test_on_postgresql_and_s3_a_gateway_starts_from_the_cache_and_reads_each_network_ahead_once(
    tmp_path, postgres, s3, monkeypatch
):
    shared = {"PEDCC_DATABASE_URL": postgres.new_database(), "PEDCC_STORAGE_URL": s3.new_prefix()}
    for name, value in (s3.environment | shared).items():
        monkeypatch.setenv(name, value)
    stock(tmp_path, "default", [expert_for(clusters([k], 4, k), epochs=1) for k in range(32)], None)
    shop = Installation(Backend(Settings(data_dir=tmp_path / "data")))
    with closing(shop.backend.database):
        assert [shop.load()[1], shop.load()[1]] == [32, 0]
        serving, version = ModelCache(shop.backend, Encoders(tmp_path)), shop.backend.catalogue.latest("default")
        snapshot = serving.load("default", version).snapshot
        eventually(lambda: all(member.network.is_read for member in snapshot.ensemble.members))
        shop.assert_as_if_read_anew(snapshot)
        assert shop.reads == 32


def test_merging_splitting_deleting_and_removing_stay_exact(shop):
    snapshot = shop.load()[0]
    ids, changes = {label: stored.id for label, stored in shop.description.classes.items()}, shop.changes
    for change in (
        lambda: changes.merge_class("default", ids["class 03"], ids["class 04"]),
        lambda: changes.restore("default", 36),
        lambda: changes.delete_class("default", ids["class 33"]),
        lambda: changes.remove_expert("default", list(shop.description.experts)[5]),
    ):
        change()
        snapshot = shop.load(snapshot)[0]
        shop.assert_as_if_read_anew(snapshot)
        shop.assert_as_if_read_anew(shop.load()[0])


@pytest.mark.parametrize("damage", [lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda data: b""])
def test_a_damaged_cache_is_rebuilt(shop, damage):
    shop.load()
    shop.pools[0].write_bytes(damage(shop.pools[0].read_bytes()))
    assert [shop.load()[1], shop.load()[1]] == [36, 0]


def test_a_damaged_expert_behind_the_cache_is_named_and_never_answers(shop):
    shop.load()
    expert_id, stored = list(shop.description.experts.items())[7]
    shop.backend.store.delete(stored.artifact)
    with pytest.raises(Damaged, match=f"{expert_id}.*missing"):
        Scorer(shop.load()[0].ensemble).answer(QUESTIONS[7])


def test_nothing_of_a_purged_expert_or_a_deleted_collection_stays_in_the_cache(shop):
    overtaken = build_snapshot(
        shop.backend.database, shop.backend.artifact, shop.backend.catalogue.latest("default"), shop.description
    )
    shop.load()
    (path,), data = shop.pools, shop.pools[0].read_bytes()
    Contents(shop.backend).remove_expert("default", next(iter(shop.description.experts)), purge=True)
    sums_cache.keep(shop.backend, overtaken)  # by a gateway that loaded just before the purge
    assert shop.pools == []
    path.write_bytes(data)  # as if the store had been down
    clean_up(shop.backend)
    assert shop.pools == []
    shop.load()
    clean_up(shop.backend)
    assert len(shop.pools) == 1
    CollectionAdmin(shop.backend, Mock(), None, Mock()).delete("default")
    assert shop.pools == []
