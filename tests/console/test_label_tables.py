import pytest

from tests.support.browser import choose, press, sees
from tests.support.pictures import photo, photos, write_folder, zipped

IMAGES = {"1.jpg": photo("disc"), "2.jpg": photo("disc", 1), "3.jpg": photo("grid"), "4.jpg": photo("grid", 1)}
TABLE = b"id,label\n1,disc\n2,disc\n3,grid\n4,grid"


def test_a_table_added_after_its_archive_labels_it(page, tmp_path):
    folder = write_folder(tmp_path, {"images.zip": zipped(IMAGES), "labels.csv": TABLE})
    choose(page, "Choose files", folder / "images.zip")
    sees(page, "have no label")
    choose(page, "Choose files", folder / "labels.csv")
    sees(page, "2 classes, 4 images")
    press(page, "Remove labels.csv")
    sees(page, "have no label")
    choose(page, "Choose files", folder / "labels.csv")
    sees(page, "2 classes, 4 images")
    press(page, "Teach")
    sees(page, "Learned 2 classes from 4 images")


@pytest.mark.parametrize("turns", [[[*IMAGES, "labels.csv"]], [IMAGES, ["labels.csv"]], [["labels.csv"], IMAGES]])
def test_a_table_labels_loose_photos_in_any_order(page, tmp_path, turns):
    folder = write_folder(tmp_path, IMAGES | {"labels.csv": TABLE})
    for names in turns:
        choose(page, "Choose files", *(folder / name for name in names))
    sees(page, "2 classes, 4 images")


def test_a_test_archive_beside_a_training_archive_is_held_out(page, tmp_path):
    archives = {"train.zip": zipped(photos("disc", "grid", each=2)), "test.zip": zipped({"disc/9": photo("disc", 99)})}
    choose(page, "Choose files", *write_folder(tmp_path, archives).glob("*.zip"))
    sees(page, "2 classes, 4 images")
    sees(page, "1 image in validation or test")
