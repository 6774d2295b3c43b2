import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedcc.errors import Invalid, PedccError
from tests.support.batches import distinct, places, read
from tests.support.pictures import zipped


def laid_out(names, **options):
    return places(read(zipped(distinct(*names.split())), **options))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("A/1 B/2", "A B"),
        ("A/1 a/2", "A a"),
        ("A/1 A/2", "A A"),
        ("my/photos/A/1 my/photos/B/2", "A B"),
        ("my/A/1", "A"),
        (r"A\1 B\2", "A B"),
        ("./A/1 /B/2 ../../C/3", "A B C"),
        ("A/1 A/.cache/2 .git/B/3 __MACOSX/A/4 A/Thumbs.db A/@eaDir/5", "A"),
        ("A/A/1 B/B/2", "A B"),
        ("d/test/A/1 d/train/A/2 d/train/B/3 d/valid/B/4", "test:A A B validation:B"),
        ("Test/A/1 Training/A/2 val/A/3", "test:A A validation:A"),
        ("test/images/A/1 train/images/A/2 train/images/B/3", "test:A A B"),
        ("test/train/A/1 test/val/A/2", "A validation:A"),
        ("bus/1 test/2 train/3", "bus test train"),
        ("test/train/1 train/bus/2 train/train/3", "test:train bus train"),
        ("train/train/1 train/bus/2", "bus train"),
        ("dev/A/1 eval/A/2 train/A/3", "validation:A test:A A"),
        ("seg_pred/seg_pred/1 seg_test/seg_test/A/2 seg_train/seg_train/A/3", "test:A A"),
        ("TestData/A/1 Training_Data/A/2 validation-set/A/3", "test:A A validation:A"),
        ("cars_test/A/1 cars_train/A/2", "test:A A"),
        ("test/test/1 train/train/A/2 train/train/B/3", "A B"),
        ("test1/1 train_images/A/2", "A"),
        ("test/unknown/1 train/A/2", "A"),
        ("test/unknown/1 train/A/2 train/unknown/3", "test:unknown A unknown"),
        ("train/A/1 train/B/2 train/cover misc/3", "A B"),
        ("A/test/1 A/train/2 B/train/3", "test:A A B"),
        ("A/images/1 B/images/2", "A B"),
        ("A/1 B/2 Unlabeled/3 no_label/4 nan/5 images/6 cover", "A B"),
        ("cover w/A/1 w/B/2 w/cover", "A B"),
        ("NA/1 None/2 dev/3 eval_board/4 photos/5 test_tube/6", "NA None dev eval_board photos test_tube"),
        ("test_tube/1 tube/2", "test_tube tube"),
        ("test_tube/1", "test_tube"),
        ("raw/1", "raw"),
        ("dev/test_data/A/1 dev/test_data/B/2", "A B"),
        ("valid/A/1", "validation:A"),
    ],
)
def test_labels_and_splits_come_from_folders(names, expected):
    assert laid_out(names) == expected.split()


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        ("w/A/x/1 w/B/y/2", {"labels_from": "top"}, "A B"),
        ("w/A/x/1 w/B/y/2", {"labels_from": "parent"}, "x y"),
        ("w/A/1 w/B/2", {"labels_from": "top"}, "A B"),
        ("A/1 A/x/2", {"labels_from": "top"}, "A A"),
        ("bus/x/1 train/x/2", {"labels_from": "top"}, "bus train"),
        ("one/test/A/1 two/train/B/2", {"labels_from": "parent"}, "test:A B"),
        ("new_test/A/1 old/A/2", {"labels_from": "parent"}, "test:A A"),
        ("1 A/x/2", {"label": "Z"}, "Z Z"),
    ],
)
def test_options_settle_what_is_ambiguous(names, options, expected):
    assert laid_out(names, **options) == expected.split()


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("A/day1/1 B/day2/2", "labels_from: 'top' gives 'A', 'B'; 'parent' gives 'day1', 'day2'"),
        ("A/1 B/old/2", "labels_from"),
        ("1 2", "no label.*'2'"),
        ("train/train/1", "no label"),
        ("images/1", "no label"),
        ("train/1 test/2 sample/3", "no label"),
        ("train/1 val/2 test/3 figures/4", "no label"),
        ("w/train/1 w/test/2", "no label"),
        ("cars_train/1 cars_test/2", "no label"),
        ("images/1 images/2 masks/1 masks/2", "no label.*'images/2'"),
        ("fruit/A/1 fruit_test/A/2", "lie in none: 'fruit/A/1'"),
        ("w/A/1 w/cover", "no label.*'w/cover'"),
        ("train/A/1 more/A/2", "lie in none: 'more/A/2'"),
        ("A/train/x/1 B/train/x/2", "labels_from"),
        (".hidden/1", "no files"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_way_out(names, cause):
    with pytest.raises(Invalid, match=cause):
        laid_out(names)


def test_labels_are_trimmed_and_composed():
    files = distinct(unicodedata.normalize("NFD", "Päron/1"), " Päron\u00a0/2", "牛乳/3")
    assert sorted(places(read(zipped(files)))) == ["Päron", "Päron", "牛乳"]


def test_each_archive_has_its_own_wrappers():
    assert places(read(zipped(distinct("monday/A/1", "monday/B/2")), zipped(distinct("tuesday/x/C/3")))) == list("ABC")


def test_every_file_left_out_is_listed_with_its_reason():
    one, two, three = distinct(1, 2, 3).values()
    files = {"train/A/1": one, "train/A/copy": one, "test/A/leak": one, "train/A/2": two, "train/B/2": two}
    manifest = read(
        zipped(files | {"train/B/3": three, "train/C/empty": b"", "README": b"BMW parts", "train/A/.x": b""})
    )
    reasons = dict(manifest.skipped)
    assert sorted(sample.name for sample in manifest.samples) == ["train/A/1", "train/B/3"]
    assert reasons.keys() == {"train/A/copy", "test/A/leak", "train/A/2", "train/B/2", "train/C/empty", "README"}
    assert "duplicate of 'train/A/1'" in reasons["train/A/copy"]
    assert "several labels: 'B', 'A'" in reasons["train/B/2"]
    assert manifest.offered == {"A", "B", "C"}


@pytest.mark.parametrize(
    ("archives", "expected"),
    [
        ({"train.zip": "A/1 B/2", "data/test.zip": "A/3"}, "A test:A B"),
        ({"fruit.tar.gz": "A/1 B/2", "fruit-val.tar.gz": "A/3"}, "A validation:A B"),
        ({"train.zip": "train/A/1", "test.zip": "test/2", "test2.zip": "3"}, "A"),
        ({"seg_train": "seg_train/A/1", "seg_test": "seg_test/A/2"}, "test:A A"),
        ({"bus": "bus/1", "train": "train/2", "blood_test": "blood_test/3"}, "blood_test bus train"),
    ],
)
def test_archives_sent_together_can_be_the_splits(archives, expected):
    sent = [(name, zipped(distinct(*names.split()))) for name, names in archives.items()]
    assert places(read(*sent)) == expected.split()


def test_an_archive_named_test_is_learned_when_sent_alone():
    warnings = []
    assert places(read(("test.zip", zipped(distinct("A/1", "B/2"))), warnings=warnings)) == ["A", "B"]
    assert "not held out" in warnings[0]


@pytest.mark.parametrize("labels_from", ["top", "parent"])
@pytest.mark.parametrize("names", ["train/A/x/1 train/B/y/2 test/3 dev/A/x/4", "w/A/x/1 w/B/y/2 w/cover Unlabeled/3"])
def test_the_hint_for_nested_folders_gives_the_classes_that_it_shows(names, labels_from):
    with pytest.raises(Invalid, match="'top' gives 'A', 'B'; 'parent' gives 'x', 'y'"):
        laid_out(names)
    trained = [label for label in laid_out(names, labels_from=labels_from) if ":" not in label]
    assert trained == (["A", "B"] if labels_from == "top" else ["x", "y"])


def test_the_hint_to_give_one_label_keeps_the_test_images_out():
    with pytest.raises(Invalid, match="send them with a label"):
        laid_out("test/1 train/2")
    assert laid_out("test/1 train/2", label="Z") == ["test:Z", "Z"]


STEPS = st.sampled_from(["A", "b", " ", "train", "test", "val", "..", ".x", "ä", "\x01"])
PATHS = st.lists(st.lists(STEPS, max_size=4).map("/".join), min_size=1, max_size=6)


@given(PATHS, st.sampled_from([None, "top", "parent"]))
def test_any_layout_is_refused_or_labels_each_image_with_one_of_its_folders(folders, labels_from):
    files = distinct(*(f"{folder}/{number}" for number, folder in enumerate(folders)))
    try:
        manifest = read(zipped(files), labels_from=labels_from)
    except PedccError:
        return
    assert len(manifest.samples) + len(manifest.skipped) == sum("/.x/" not in f"/{name}" for name in files)
    assert all(sample.label in sample.name.split("/")[:-1] for sample in manifest.samples)


@given(
    st.lists(st.sampled_from("ABC"), min_size=1, max_size=5), st.lists(st.sampled_from(["A", "My photos"]), max_size=3)
)
def test_wrappers_and_litter_change_nothing(labels, wrappers):
    files = distinct(*(f"{label}/{number}" for number, label in enumerate(labels)))
    wrapped = {"/".join([*wrappers, name]): data for name, data in files.items()}
    litter = distinct("__MACOSX/A/._1", "desktop.ini", "A/.ipynb_checkpoints/1") | {"empty/": b""}
    assert places(read(zipped(wrapped | litter))) == sorted(labels)
