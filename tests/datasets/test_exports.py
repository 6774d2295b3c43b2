"""Uploads as data set sites and labelling tools export them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedcc.datasets.labelling import label_images
from pedcc.datasets.sources import Source
from pedcc.errors import Invalid
from tests.support.batches import distinct, places, read
from tests.support.pictures import zipped

AB = "id,label\n1,A\n2,B"
COCO = '{"images": [], "annotations": [], "categories": []}'
CARD = (
    "---\nfeatures:\n- name: label\n  dtype:\n    class_label:\n      names:\n        '0': A\n        '1': 'B'\n---\n"
)
CLASSES = "A/1.jpg A/2.jpg B/3.jpg B/4.jpg"


def export(images, texts, **options):
    return read(zipped(distinct(*images.split()) | {name: text.encode() for name, text in texts.items()}), **options)


@pytest.mark.parametrize(
    ("images", "texts", "expected"),
    [
        ("train/1.jpg train/2.jpg test/1.jpg", {"train.csv": AB, "sample_submission.csv": "id,label\n1,B"}, "A B"),
        ("train/train/1.jpg train/train/2.jpg test/test/3.jpg", {"train.csv": AB, "test.csv": "id,x\n3,1"}, "A B"),
        ("train/1.jpg train/2.jpg test/1.jpg", {"train.csv": AB, "test.csv": "id,label\n1,B"}, "test:B A B"),
        ("im/1.jpg im/2.jpg im/3.jpg", {"csv/train.csv": AB, "csv/val.csv": "id,label\n3,B"}, "A B validation:B"),
        ("im/1.jpg im/2.jpg", {"all.csv": "id,label,set\n1,A,train\n2,B,Test"}, "A test:B"),
        ("part_1/001.jpg part_2/002.jpg", {"ham.csv": "image_id,dx\n1,A\n2,B"}, "A B"),
        ("holiday/1.jpg holiday/2.jpg", {"holiday/mine.csv": AB}, "A B"),
        ("train/A/1.jpg train/B/2.jpg test/3.jpg", {"test.csv": "file,label\n3.jpg,B"}, "test:B A B"),
        ("x/1.jpg x/2.jpg y/3.jpg y/4.jpg", {"labels.csv": f"{AB}\n3,A\n4,B"}, "A B A B"),
        (CLASSES, {"list.csv": "path,label,split\nA/1.jpg,0,test\nB/3.jpg,1,train"}, "test:A A B B"),
        (
            "1.jpg 2.jpg 3.jpg",
            {"metadata.csv": "file_name,label\n1.jpg,0\n2.jpg,1\n3.jpg,-1", "README.md": CARD},
            "A B",
        ),
        ("1.jpg 2.jpg", {"train.csv": "id,label\n1,0\n2,1.0", "label_map.json": '{"0": "A", "1": "B"}'}, "A B"),
        ("1.jpg 2.jpg", {"train.csv": "id,label\n1,1.0\n2,1.5"}, "1.0 1.5"),
        ("1.jpg 2.jpg", {"a.jsonl": '{"file": "1.jpg", "label": "NA"}\n{"file": "2.jpg", "label": "1.0"}'}, "NA 1.0"),
        ("1.jpg 2.jpg", {"hot.csv": "id,A,B\n1,1.0e+00,0.0e+00\n2,0E0,1E0"}, "A B"),
        ("train/A/1.jpg train/B/2.jpg test/3.jpg", {"sample_solution.csv": "id,label\n3,A"}, "A B"),
        ("A/1.jpg A/2.jpg", {"classes.txt": "A", "prices.csv": "id,price\n1,2\n2,3", "A/1.json": "{}"}, "A A"),
        ("1.jpg", {"labels.csv": "file,label\n1.png,B\n1.jpg,A"}, "A"),
    ],
)
def test_a_table_gives_labels_and_splits(images, texts, expected):
    assert places(export(images, texts)) == expected.split()


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "nan", "<NA>", "N/A", "null", "Unlabeled", "[]"])
def test_a_row_with_no_label_is_skipped_and_listed(gap):
    manifest = export("1.jpg 2.jpg 3.jpg", {"labels.csv": f"file,label\n1.jpg,None\n2.jpg,{gap}"})
    assert (places(manifest), manifest.offered) == (["None"], {"None"})
    assert dict(manifest.skipped) == dict.fromkeys(["2.jpg", "3.jpg"], "The label table gives it no label.")


def test_a_row_never_takes_the_file_of_another_folder():
    manifest = export("a/1.jpg b/2.jpg", {"metadata.csv": "file_name,label\na/1.jpg,A\na/2.jpg,A"})
    assert [sample.name for sample in manifest.samples] == ["a/1.jpg"]
    with pytest.raises(Invalid, match=r"fits several files.*a/1\.jpg.*b/1\.jpg"):
        export("a/1.jpg b/1.jpg", {"metadata.csv": "file_name,label\n1.jpg,A"})


def test_numbers_without_names_get_a_warning():
    warnings = []
    manifest = export("1.jpg 2.jpg", {"train.csv": "id,label\n1,1\n2,1.0"}, warnings=warnings)
    assert places(manifest) == ["1", "1"]
    assert "The labels are numbers ('1')" in warnings[0]


def test_a_table_beside_two_archives_labels_both():
    train, test = zipped(distinct("1.jpg", "2.jpg")), zipped(distinct("1.jpg"))
    assert places(read(("train.zip", train), ("test.zip", test), ("train.csv", AB.encode()))) == ["A", "B"]


@pytest.mark.parametrize(
    "texts",
    [
        {"prices.csv": "id,category,price\n1,fruit,2\n2,veg,3\n3,fruit,1\n4,fruit,1"},
        {"prices.csv": "image,label,price\n1.jpg,Organic,2\n3.jpg,Plain,3"},
        {"stock.csv": "id,class\n1,x,y"},
        {"classes.csv": "id,class\n1,A\n2,B"},
        {"metadata.csv": "price,size\n1,2"},
        {"metadata.csv": "file_name,text\nA/1.jpg,a ripe one"},
        {"predictions.csv": "file,label\n1.jpg,B\n2.jpg,B\n3.jpg,A\n4.jpg,B"},
        {"A/1.json": '{"file": "1.jpg", "label": "x"}', "A/2.txt": "a caption", "B/3.xml": "<x/>", "README.md": "#"},
        {"labels.txt": "A\nB", "train.txt": "A/1.jpg\nA/2.jpg", "prices.xlsx": "PK"},
    ],
)
def test_an_unrelated_file_beside_class_folders_changes_nothing(texts):
    manifest = export(CLASSES, texts)
    assert places(manifest) == list("AABB")
    assert {skip.name for skip in manifest.skipped} == texts.keys()


UNREAD = {
    "_annotations.coco.json": COCO,
    "Annotations/1.xml": "<annotation><object/></annotation>",
    "annotations.xml": "<?xml?><annotations></annotations>",
    "labels/1.txt": "0 0.5 0.5 0.2 0.2\n",
    "labels.xlsx": "PK",
}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *UNREAD.items(),
        ("labels.json", '{"classes": ["A"], "labels": {"1": 0}}'),
        ("boxes.csv", "filename,class,xmin\n1.jpg,A,3"),
        ("mine.csv", "file,fruit\n1.jpg,A\n2.jpg,B"),
        ("ids.csv", "id,fruit\n1,A\n2,B\n3,B"),
        ("empty.csv", ""),
        ("header.csv", "file,label\n"),
        ("list.txt", "1.jpg 0\n2.jpg 1"),
        ("stock.csv", "id,category\n1,x\n2,y"),
    ],
)
def test_labels_that_are_not_read_are_refused_by_name_and_the_way_out_works(name, text):
    with pytest.raises(Invalid, match=name) as refusal:
        export("shots/1.jpg shots/2.jpg", {name: text})
    assert "labels_from" not in str(refusal.value)
    assert places(export("shots/1.jpg shots/2.jpg", {"labels.csv": AB})) == ["A", "B"]


@pytest.mark.parametrize(("name", "text"), UNREAD.items())
def test_annotations_beside_class_folders_are_set_aside_on_request(name, text):
    with pytest.raises(Invalid, match="If the folders 'A', 'B' are the classes, set the option labels_from"):
        export(CLASSES, {name: text})
    assert places(export(CLASSES, {name: text}, labels_from="top")) == list("AABB")


def test_labels_from_leaves_a_table_that_has_no_folders_to_yield_to():
    photos = zipped(distinct("1.jpg") | {"metadata.csv": b"file_name,label\n1.jpg,C"})
    assert places(read(photos, zipped(distinct("A/x/1", "B/y/2")), labels_from="top")) == list("CAB")


@given(
    st.lists(st.sampled_from("ABC"), min_size=1, max_size=6),
    st.sampled_from(["", "images/", "w/train/train/", "shots/"]),
    st.sampled_from(["{}", "{}.jpg", "{}.JPG", "/home/me/{}.jpg", "00{}"]),
    st.sampled_from(["id,label", "Image,Class", "image_id;target", "path\tspecies"]),
)
def test_labels_need_only_names_and_tables(labels, folder, spelling, header):
    delimiter = next(mark for mark in ",;\t" if mark in header)
    table = "\n".join([header, *(spelling.format(n) + delimiter + label for n, label in enumerate(labels))])
    images = Source("images.zip", [f"{folder}{number}.jpg" for number in range(len(labels))])
    beside = Source("", [], ["mine.csv"], {"mine.csv": table.encode()})
    assert [place.label for place in label_images([images, beside], None, None).places.values()] == labels
