"""Classes and their photos as pictures, and putting them right."""

from playwright.sync_api import expect

from tests.support.answers import counts
from tests.support.browser import go, held_back, loaded, press, sees, unfold
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import ADMIN_KEY


def open_class(page, label):
    go(page, "Classes")
    page.locator(".tile", has_text=label).click()
    expect(page.get_by_role("heading", name=label, exact=True)).to_be_visible()


def test_photos_are_shown_moved_and_removed_and_no_address_has_the_key(page, client):
    client.learn(zipped(photos("disc", "grid", each=4)))
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    go(page, "Classes")
    expect(page.locator("img.photo")).to_have_count(2)
    loaded(page.locator("img.photo"))
    open_class(page, "disc")
    loaded(page.locator("img.photo"))
    for name in ("disc/0.jpg", "disc/1.jpg"):
        page.get_by_label(name).check()
    sees(page, "2 photos selected")
    page.get_by_label("Move them to").fill("grid")
    press(page, "Move")
    expect(page.locator("img.photo")).to_have_count(2)
    assert counts(client) == {"disc": 2, "grid": 6}
    press(page, "Select all shown")
    press(page, "Remove them")
    sees(page, "There is no such class now")
    go(page, "History")
    press(page, "Undo Removed 2 images")
    press(page, "Undo it")
    sees(page, "Undone.")
    assert counts(client) == {"disc": 2, "grid": 6}
    assert any("/thumbnail" in address for address in addresses)
    assert not any(ADMIN_KEY in address for address in addresses)


def test_classes_are_searched_changed_and_restored(page, client):
    client.learn(zipped(photos("disc", "grid", "dots", "cross", each=2)))
    open_class(page, "disc")
    press(page, "Edit disc")
    page.get_by_label("Name", exact=True).fill("plate a/b+c?")
    press(page, "Save")
    expect(page.get_by_role("heading", name="plate a/b+c?", exact=True)).to_be_visible()
    open_class(page, "dots")
    press(page, "Merge dots")
    page.get_by_label("Into").fill("grid")
    press(page, "Merge")
    press(page, "Delete grid")
    press(page, "Cancel")
    press(page, "Delete grid")
    press(page, "Delete")
    page.get_by_label("Search").fill("PLA")
    sees(page, "1 of 2 classes")
    assert set(counts(client)) == {"cross", "plate a/b+c?"}
    go(page, "History")
    unfold(page)
    press(page, "Remove the expert for cross, plate a/b+c?")
    press(page, "Remove")
    sees(page, "Removed.")
    assert counts(client) == {}
    press(page, "Restore version 1")
    sees(page, "classes, photos and settings")
    press(page, "Restore")
    sees(page, "Restored version 1")
    assert len(counts(client)) == 4


def test_an_edit_keeps_what_was_changed_elsewhere_and_long_numbers(page, client):
    client.learn(photo("disc"), label="disc")
    client.set_metadata("disc", {"sscc": 340123450000000017, "price": 1})
    open_class(page, "disc")
    press(page, "Edit disc")
    client.rename_class("disc", "plate")
    client.set_metadata("plate", {"sscc": 340123450000000017, "price": 1, "aisle": "7"})
    page.get_by_label("Value of price").fill("9007199254740993")
    page.get_by_label("Name of a value").last.fill("sku")
    page.get_by_label("New value").fill("007")
    page.get_by_label("Group").fill("Crockery")
    press(page, "Save")
    sees(page, "sku: 007")
    found = client.find_class("plate")
    assert found.metadata == {"sscc": 340123450000000017, "price": 9007199254740993, "aisle": "7", "sku": "007"}
    assert found.group == "Crockery"


def test_a_save_on_its_way_cannot_be_cancelled(page, client):
    client.learn(photo("disc"), label="disc")
    open_class(page, "disc")
    press(page, "Edit disc")
    page.get_by_label("Name", exact=True).fill("plate")
    with held_back(page, "**/admin/classes/*"):
        press(page, "Save")
        expect(page.get_by_role("button", name="Cancel")).to_be_disabled()
        page.keyboard.press("Escape")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_visible()
    expect(page.get_by_role("heading", name="plate", exact=True)).to_be_visible()


def test_a_report_leads_with_the_doubtful_photo_and_puts_it_right(page, client):
    task = client.learn(zipped(photos("disc", "grid", each=8) | {"disc/stray.jpg": photo("grid", 50)}))
    page.goto(f"/#/tasks/{task.id}")
    sees(page, "Mixed up most often")
    loaded(page.get_by_role("img", name="disc/stray.jpg"))
    press(page, "Move disc/stray.jpg to grid")
    sees(page, "Now grid")
    assert counts(client) == {"disc": 8, "grid": 9}


def test_a_matrix_can_be_read_on_both_themes(page, client):
    page.goto(f"/#/tasks/{client.learn(zipped(photos('disc', 'grid', each=3))).id}")
    unfold(page)
    labels_lightness = page.get_by_role("img", name="Confusions").evaluate("""canvas => {
      const {data} = canvas.getContext("2d").getImageData(0, 0, 25, canvas.height);
      const reds = data.filter((_, at) => at % 4 === 0 && data[at + 3] > 100);
      return reds.reduce((sum, red) => sum + red, 0) / reds.length;
    }""")
    assert 100 < labels_lightness < 140
