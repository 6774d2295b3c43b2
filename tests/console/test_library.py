"""Tasks of every kind, their undo, and the settings for kept photos."""

from playwright.sync_api import expect

from tests.support.browser import choose, go, press, sees, unfold
from tests.support.pictures import photo, photos, write_folder, zipped


def settings_of(client):
    return next(found for found in client.collections() if found.name == client.collection)


def test_teaching_again_is_counted_and_a_task_is_undone(page, client, tmp_path):
    shop = write_folder(tmp_path / "shop", photos("disc", "grid", each=3))
    client.learn(shop)
    choose(page, "Choose a folder", shop)
    sees(page, "0 new images, 6 already taught.")
    press(page, "Teach")
    sees(page, "Nothing new")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    (shop / "disc/0.jpg").rename(shop / "grid/moved.jpg")
    page.goto(f"/#/tasks/{client.learn(shop).id}")
    sees(page, "0 new images, 5 already taught, 1 moved from another class.")
    press(page, "Undo")
    press(page, "Undo it")
    sees(page, "Undone.")
    assert client.find_class("disc").images == 3


def test_the_same_photos_with_new_training_options_can_be_undone(page, client):
    batch = zipped(photos("disc", "grid", each=3))
    client.learn(batch)
    page.goto(f"/#/tasks/{client.learn(batch, epochs=3).id}")
    sees(page, "Learned 2 classes again")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()


def test_a_change_a_rebuild_and_an_expired_report_have_their_pages(page, client):
    first = client.learn(zipped(photos("disc", "grid", each=3)))
    change = client.change_images(remove=[next(client.images()).id])
    go(page, "Settings")
    unfold(page)
    press(page, "Rebuild")
    press(page, "Start")
    sees(page, "Rebuilt as version 3")
    go(page, "History")
    for gist in ("Rebuilt", "Removed 1 image"):
        sees(page, gist)
    page.goto(f"/#/tasks/{change.task_id}")
    sees(page, "This made version 2.")
    page.route("**/report*", lambda route: route.fulfill(status=409, json={"detail": "The report has expired."}))
    page.goto(f"/#/tasks/{first.id}")
    sees(page, "Learned 2 classes from 6 images")
    sees(page, "The report has expired.")


def test_photos_are_erased_only_after_a_confirmation(page, client):
    client.learn(photo("disc"), label="disc")
    go(page, "Settings")
    keep = page.get_by_label("Keep the photos")
    keep.uncheck()
    press(page, "Save")
    press(page, "Cancel")
    expect(keep).to_be_checked()
    assert next(client.images()).kept
    keep.uncheck()
    press(page, "Save")
    press(page, "Erase for good")
    sees(page, "Saved.")
    assert not next(client.images()).kept
    keep.check()
    press(page, "Save")
    sees(page, "Teach earlier photos again")
    assert settings_of(client).keep_images


def test_a_new_collection_says_that_it_keeps_photos_and_takes_a_pixel_range(page, client):
    press(page, "New collection")
    page.get_by_role("dialog").get_by_label("Name").fill(client.collection)
    press(page, "Create")
    sees(page, "It keeps the photos that it is taught.")
    go(page, "Settings")
    unfold(page)
    page.get_by_label("Black in").fill("0")
    press(page, "Save")
    sees(page, "both black and white")
    page.get_by_label("White in").fill("4095")
    press(page, "Save")
    sees(page, "Saved.")
    assert settings_of(client).pixel_range == (0, 4095)
    press(page, "Change the encoder")
    page.get_by_role("dialog").get_by_label("Encoder").select_option("none")
    press(page, "Change")
    expect(page.get_by_label("Tune itself")).to_have_count(0)
    unfold(page)
    sees(page, "Encoder none")
    expect(page.get_by_label("Scoring")).to_have_count(0)


def test_settings_start_a_tuning_and_turn_it_on(page, client):
    client.learn(zipped(photos("disc", "grid", each=3)))
    go(page, "Settings")
    page.get_by_label("Tune itself").check()
    press(page, "Save")
    sees(page, "Saved.")
    assert next(entry.tuning for entry in client.collections() if entry.name == client.collection) == "auto"
    press(page, "Tune now")
    sees(page, "too few photos")
