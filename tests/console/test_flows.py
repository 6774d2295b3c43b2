from playwright.sync_api import expect

from tests.support.browser import choose, deliver, go, press, sees, unfold
from tests.support.pictures import photo, photos, write_folder, zipped
from tests.support.processes import ADMIN_KEY


def test_signing_in_by_keyboard_and_a_lesser_key_sees_less(visitor, client):
    visitor.goto("/")
    for key, outcome in (("wrong", "The key is wrong"), (client.create_key("predict").key, "Drop or paste")):
        expect(visitor.get_by_label("API key")).to_be_focused()
        visitor.keyboard.type(f"{key}\n")
        sees(visitor, outcome)
    expect(visitor.get_by_role("link")).to_have_text(["Try"])


def test_the_link_leaves_its_key_in_no_address_or_log(page, service):
    assert ADMIN_KEY not in page.url + service.log


def test_from_a_folder_to_an_answer_and_a_correction(page, client, tmp_path):
    choose(
        page, "Choose a folder", write_folder(tmp_path / "shop", photos("disc", "grid", each=8) | {"disc/a.txt": b"?"})
    )
    sees(page, "2 classes, 16 images")
    sees(page, "not an image")
    press(page, "Teach")
    sees(page, "Learned 2 classes from 16 images")
    unfold(page)
    expect(page.get_by_role("img", name="Confusions")).to_be_visible()
    press(page, "Try it")
    sees(page, "Drop or paste")
    deliver(page, {"a.jpg": photo("disc", 50)}, "paste")
    expect(page.locator(".verdict")).to_have_text("disc")
    deliver(page, {"b.jpg": photo("cross")})
    expect(page.locator(".verdict")).to_have_text("Unknown")
    press(page, "Teach it as grid")
    expect(page.locator(".verdict")).to_have_text("grid")
    assert client.find_class("grid").images == 9


def test_an_ambiguous_archive_offers_its_readings(page):
    nested = {name.replace("/", "/day1/"): data for name, data in photos("disc", "grid", each=2).items()}
    deliver(page, {"nested.zip": zipped(nested)})
    press(page, "Use the top folders")
    sees(page, "2 classes, 4 images")


def test_the_camera_teaches_and_asks_and_a_label_stays_text(page, client):
    label = '<img src=x onerror="alert(1)">/"a"'
    page.get_by_label("Name of class 2").fill(label)
    press(page, "Camera")
    press(page, "Take a photo")
    sees(page, "1 photo taken")
    press(page, "Done")
    press(page, "Teach")
    press(page, "Try it")
    page.get_by_text("Drop or paste").wait_for()
    press(page, "Camera")
    press(page, "Take the photo")
    expect(page.locator(".verdict")).to_have_text(label)
    assert client.find_class(label).images == 1


def test_a_task_shows_its_progress_and_can_be_cancelled(page, client):
    task = client.learn(zipped(photos("disc", "grid", each=8)), architecture="lenet", epochs=10_000, wait=False)
    page.goto(f"/#/tasks/{task.id}")
    sees(page, "round")
    press(page, "Cancel the task")
    press(page, "Stop it")
    sees(page, "The task was cancelled")


def test_a_collection_is_created_and_deleted(page, client):
    name = f"{client.collection}-new"
    press(page, "New collection")
    page.get_by_role("dialog").get_by_label("Name").fill(name)
    press(page, "Create")
    expect(page.get_by_role("combobox").first).to_have_value(name)
    go(page, "Settings")
    press(page, "Delete the collection")
    press(page, "Delete for good")
    sees(page, "For the collection default")
    assert name not in [collection.name for collection in client.collections()]


def test_a_service_that_does_not_answer_is_an_error_with_a_way_on(page):
    page.route("**/classes*", lambda route: route.abort())
    page.get_by_role("link", name="Classes").click()
    sees(page, "The service does not answer")
    page.unroute("**/classes*")
    press(page, "Try again")
    sees(page, "Nothing has been taught yet")
