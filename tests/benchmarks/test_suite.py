import pytest

from benchmarks import cut, protocol
from benchmarks.datasets import Item, class_order, in_tasks, suite_set


def test_always_naming_the_large_class_earns_little_mean_recall():
    items = [Item(label, "", b"") for label in ["good"] * 8 + ["crack", "fray"]]
    assert protocol.scores(["good"] * 10, items) == pytest.approx((100 / 3, 80))


def test_all_exposures_of_a_tile_are_on_one_side(tmp_path):
    (folder := tmp_path / "MT_Crack/Imgs").mkdir(parents=True)
    shots = [(tile, exposure) for tile in range(4) for exposure in range(1, 7) if exposure != tile]
    for number, (tile, exposure) in enumerate(shots):
        (folder / f"exp{exposure}_num_{number}.jpg").write_bytes(bytes([tile]))
    cut.write(cut.tiles(tmp_path), tmp_path / "tiles.zip")
    train, test = suite_set(tmp_path, "tiles")
    assert [{item.data[0] for item in side} for side in (train, test)] == [{0, 2}, {1, 3}]
    assert len(train) + len(test) == len(shots)


@pytest.mark.parametrize(("name", "taught", "asked", "tasks"), [("catalogue", 81, 651, 5), ("solar", 300, 400, 2)])
def test_a_set_has_its_stated_sizes_and_tasks(datasets, name, taught, asked, tasks):
    train, test = suite_set(datasets, name)
    assert (len(train), len(test), len(in_tasks(train, 5))) == (taught, asked, tasks)
    assert class_order(train) == class_order(test)
