import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock

import pytest

from pedcc.errors import Conflict, Damaged
from pedcc.ml.encoders.loading import Encoders
from pedcc.services.admin import backups
from pedcc.services.admin.collections import CollectionAdmin
from pedcc.services.admin.contents import Contents
from pedcc.services.backend import Backend
from pedcc.services.predict.model_cache import ModelCache
from pedcc.settings import Settings
from tests.support.features import clusters, expert_for
from tests.support.stock import stock


@pytest.fixture(scope="module")
def experts():
    return [expert_for(clusters([k], 4, k), epochs=1) for k in range(3)]


class Shop:
    def __init__(self, folder, experts, names, **settings):
        for name in names:
            stock(folder, name, experts, None)
        self.backend = Backend(Settings(data_dir=folder / "data", **settings))
        self.models = ModelCache(self.backend, Encoders(folder))
        self.collections = CollectionAdmin(self.backend, Mock(), None, Mock())
        self.contents = Contents(self.backend)

    def get(self, name):
        return self.models.get(name, self.backend.catalogue.latest(name))

    def load(self, name):
        return asyncio.run(self.get(name)).snapshot

    def expert_ids(self, name):
        return list(self.backend.catalogue.describe(self.backend.catalogue.latest(name)).experts)

    def before_the_first_read(self, action):
        read, actions = self.backend.store.reading, [action]
        self.backend.store.reading = lambda key: (actions and actions.pop()(), read(key))[1]

    def close(self):
        self.models.close()
        self.backend.database.close()


def test_the_least_used_the_idle_and_the_deleted_collections_are_freed(tmp_path, experts):
    with closing(Shop(tmp_path, experts, "abcdefg", max_loaded_collections=6)) as shop:
        first = {name: shop.load(name) for name in "abcdef"}
        assert [shop.load(name).base.experts is not None for name in "cba"] == [True, False, False]
        shop.load("g")
        assert [shop.load(name).ensemble is first[name].ensemble for name in "abcefd"] == [True] * 5 + [False]
        shop.collections.delete("a")
        shop.models.evict()
        assert len(shop.models) == 5
        shop.backend.settings = shop.backend.settings.model_copy(update={"idle_collection_seconds": 0})
        shop.models.evict()
        assert len(shop.models) == 0


def test_requests_that_wait_for_a_load_hold_no_thread_and_share_it(tmp_path, experts):
    async def crowd(shop):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        begun, go_on = threading.Event(), threading.Event()
        shop.before_the_first_read(lambda: (begun.set(), go_on.wait(60)))
        waiting = [asyncio.create_task(shop.get("slow")) for _ in range(100)]
        await asyncio.sleep(0)
        assert await asyncio.to_thread(begun.wait, 60)
        await shop.get("other")
        assert not any(request.done() for request in waiting)
        waiting.pop(0).cancel()  # the one that began the load
        go_on.set()
        return await asyncio.gather(*waiting)

    with closing(Shop(tmp_path, experts, ["slow", "other"])) as shop:
        assert len({id(served.snapshot.ensemble) for served in asyncio.run(crowd(shop))}) == 1


def test_a_load_that_meets_a_purge_or_a_deletion_moves_on(tmp_path, experts):
    with closing(Shop(tmp_path, experts, "abc")) as shop:
        shop.before_the_first_read(lambda: shop.contents.remove_expert("a", shop.expert_ids("a")[1], purge=True))
        assert shop.load("a").ensemble.labels == ("class 00", "class 02")
        shop.before_the_first_read(lambda: shop.collections.delete("b"))
        with pytest.raises(Conflict, match="no expert"):
            shop.load("b")
        next(iter(tmp_path.glob("data/store/*/artifacts"))).rename(tmp_path / "lost")
        with pytest.raises(Damaged, match="missing"):
            shop.load("c")


def test_a_backup_that_meets_a_purge_saves_the_later_moment(tmp_path, experts, monkeypatch):
    with closing(Shop(tmp_path, experts, "a")) as shop:
        monkeypatch.setattr(backups, "Backend", lambda settings: shop.backend)
        shop.before_the_first_read(lambda: shop.contents.remove_expert("a", shop.expert_ids("a")[1], purge=True))
        assert backups.back_up(shop.backend.settings, tmp_path / "backup.zip") == 2
