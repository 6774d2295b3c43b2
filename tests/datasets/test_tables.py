import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedcc.errors import Invalid, PedccError
from tests.support.batches import distinct, places, read
from tests.support.pictures import zipped


def labelled(table, content, names="1.jpg 2.jpg", **options):
    data = content if isinstance(content, bytes) else content.encode()
    return read(zipped(distinct(*names.split()) | {table: data}), **options)


@pytest.mark.parametrize(
    ("table", "content"),
    [
        ("metadata.csv", "file_name,label\n1.jpg,Päron\n2.jpg,007"),
        ("metadata.csv", "\ufeffFile Name;Label;price\r\n1.jpg; Päron ;1,50\r\n;;\r\n./2.jpg;007;2\r\n\r\n"),
        ("Metadata.CSV", "Week 3\n\nlabel\tfile_name\t\nPa\u0308ron\t1.jpg\t\n007\t2.jpg\t\n"),
        ("metadata.csv", 'sep=,\r"file_name","label"\r"1.jpg","Päron"\r2.jpg,007\r1.jpg,Päron\r'),
        ("metadata.jsonl", '{"file_name": "1.jpg", "label": ["Päron"]}\n\n{"label": "007", "file_name": "2.jpg"}\n'),
        ("_classes.csv", "filename, 007, Päron, Unlabeled\n1.jpg, 0, 1, 0\n2.jpg, 1, 0, 0\n"),
        ("train.csv", "id,breed\n1,Päron\n2,007"),
        ("whales.csv", "Image,Class,Width\n1.JPG,Päron,3\n2.png,007,4"),
        ("export.tsv", "\tpath\ttarget\n0\tC:\\me\\1.jpg\tPäron\n1\t/home/me/2.jpg\t007"),
        ("project.csv", "id,image,choice\n2,/data/upload/3/0a1b2c3d-1.jpg,Päron\n1,/data/upload/3/ffffffff-2.jpg,007"),
        ("train.csv", "image_id,Päron,007\n1,1.0,0.0\n2,0.0,1.0"),
        ("list.csv", "file,label,label_name\n1.jpg,0,Päron\n2.jpg,1,007"),
        ("list.csv", "file,labels\n1.jpg,['Päron']\n2.jpg,['007']"),
        ("rows.json", '[{"image": "1.jpg", "category": "Päron"}, {"image": "2.jpg", "category": "007"}]'),
        ("_classes.csv", "filename;007;Päron\n1.jpg;;TRUE\n2.jpg;1,00;0,00\n"),
    ],
)
def test_a_table_as_people_save_it_gives_the_labels(table, content):
    assert places(labelled(table, content)) == ["Päron", "007"]


def test_a_table_makes_the_folders_that_it_covers_splits():
    table = "filename,A,B\n1,1,0\n"
    files = distinct("test/1", "train/1", "valid/1") | {f"{s}/_classes.csv": table for s in ("train", "valid", "test")}
    assert places(read(zipped(files))) == ["test:A", "A", "validation:A"]
    rows = "file_name,label,split\na/1,A,val\ntest/2,test,\ntest/3,A,"
    assert places(labelled("metadata.csv", rows, "a/1 test/2 test/3")) == ["validation:A", "test", "test:A"]


def test_a_row_without_its_file_is_listed():
    manifest = labelled("metadata.csv", "file_name,label\n1.jpg,A\n2.jpg,B\n3.jpg,C")
    assert [skip.name for skip in manifest.skipped] == ["3.jpg"]
    assert manifest.offered == set("ABC")


def test_labels_from_sets_an_unrelated_table_aside():
    assert places(labelled("metadata.csv", "price,size\n1,2", "A/1 B/2", labels_from="top")) == ["A", "B"]


@pytest.mark.parametrize(
    ("table", "content", "cause"),
    [
        ("_classes.csv", "filename,A,B\n1.jpg,1,1", "Line 2 gives '1.jpg' several labels: 'A', 'B'"),
        ("_classes.csv", "filename,A,B\n1.jpg,0.7,0.3", "Line 2: It has '0.7'"),
        ("metadata.csv", "file_name,label\n1.jpg,A\n1.jpg,B", "Line 3 .* several labels"),
        ("metadata.csv", "file_name,label\n1.jpg,A,B", "Line 2 has more cells"),
        ("labels.csv", "file,label\n8.jpg,A\n9.jpg,B", "match no file that was sent: '8.jpg', '9.jpg'"),
        ("labels.csv", "file,species,breed\n1.jpg,dog,pug\n2.jpg,dog,lab", "'species', 'breed' could be the label"),
        ("labels.csv", "file,label\n1.jpg,\"['A', 'B']\"", "several labels"),
        ("metadata.csv", "file_name,label\n1.jpg,#N/A", "spreadsheet error"),
        ("metadata.csv", "file_name,text\n1.jpg,A", "needs the columns file_name and label"),
        ("metadata.csv", "1.jpg,A\n2.jpg,B", "No header row"),
        ("metadata.csv", "file_name,label\n1.jpg,Päron".encode("cp1252"), "Line 2 is not UTF-8"),
        ("metadata.jsonl", '{"file_name": "1.jpg", "label": ["A", "B"]}', "several labels"),
        ("hot.csv", "id,A,B\n1,1,0\n2,0,1\n3,1,0\n4,yes,0", "Line 5: It has 'yes' under 'A'"),
        ("labels.csv", "file,label\n1.jpg,\n2.jpg,", "No row of 'labels.csv' gives an image a label"),
        ("metadata.jsonl", "[1, 2]", "Line 1 is not one JSON object"),
    ],
)
def test_a_table_that_is_ambiguous_is_refused(table, content, cause):
    with pytest.raises(Invalid, match=cause):
        labelled(table, content)


LABELS = st.text(st.sampled_from(list("aß牛 ,;|\"'/=")), min_size=1, max_size=8).filter(str.strip)


@given(LABELS, LABELS, st.sampled_from(",;\t"))
def test_any_label_survives_a_csv(first, second, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["file_name", "label"], ["1.jpg", first], ["2.jpg", second]])
    assert places(labelled("metadata.csv", text.getvalue())) == [first.strip(), second.strip()]


@given(st.sampled_from(["metadata.csv", "metadata.jsonl", "_classes.csv"]), st.text('1.jpg,A\n"{}[]:\\\0') | st.text())
def test_any_text_is_read_or_refused(table, text):
    try:
        outcome = len(labelled(table, ("" if "json" in table else "file_name,label\n") + text).samples)
    except PedccError as error:
        outcome = error.status
    assert outcome in (1, 2, 422)
