import os

import pytest

from pedcc.errors import Damaged
from pedcc.storage.opening import open_store


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return open_store((tmp_path / "a store").as_uri(), "installation", tmp_path)
    s3 = request.getfixturevalue("s3")
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    return open_store(s3.new_prefix(), "installation", tmp_path)


@pytest.mark.parametrize("size", [1, 20 * 2**20])
def test_a_file_is_written_listed_read_and_deleted(store, size):
    data = os.urandom(size)
    with store.writing("uploads/one") as file:
        file.write(data)
    assert [key for key, _ in store.listing("uploads")] == ["uploads/one"]
    with store.reading("uploads/one") as file:
        assert file.read() == data
    for _ in range(2):
        store.delete("uploads/one")
    with pytest.raises(Damaged, match="missing"), store.reading("uploads/one"):
        pass


def test_a_folder_is_listed_and_deleted_apart_from_one_whose_name_starts_alike(store):
    assert store.folders("images") == []
    for key in ("images/a/1", "images/a/2", "images/ab/1"):
        with store.writing(key) as file:
            file.write(b"1")
    assert sorted(store.folders("images")) == ["a", "ab"]
    assert sorted(key for key, _ in store.listing("images/a")) == ["images/a/1", "images/a/2"]
    for _ in range(2):
        store.delete_folder("images/a")
    assert [key for name in store.folders("images") for key, _ in store.listing(f"images/{name}")] == ["images/ab/1"]


def test_a_write_that_fails_leaves_nothing(store):
    with pytest.raises(ZeroDivisionError), store.writing("uploads/one") as file:
        file.write(b"half" * (1 // file.write(b"")))
    assert list(store.listing("uploads")) == []
