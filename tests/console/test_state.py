"""What the console remembers, and for how long: across tabs, keys, reloads, uploads and outages."""

import pytest
from playwright.sync_api import expect

from tests.support.answers import counts
from tests.support.browser import deliver, go, held_back, press, sees
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import ADMIN_KEY

NESTED = zipped({name.replace("/", "/day1/"): data for name, data in photos("disc", "grid", each=2).items()})


def stage(page, label, number=0):
    deliver(page, {f"{number}.jpg": photo(label, number)})
    page.keyboard.type(label)


@pytest.mark.parametrize("signs_out", [True, False])
def test_staged_photos_reach_no_other_key_or_collection(taught, page, signs_out):
    stage(page, "disc")
    page.get_by_label("Replace these").check()
    if signs_out:
        press(page, "Sign out")
        page.keyboard.type(f"{ADMIN_KEY}\n")
    else:
        page.locator(".side select").select_option(taught.collection)
    sees(page, "Add some photos to begin")
    expect(page.get_by_label("Replace these")).not_to_be_checked()


def test_each_tab_and_each_step_back_keeps_its_collection(taught, page, client):
    picker = page.locator(".side select")
    other = page.context.new_page()
    other.goto(f"/#key={ADMIN_KEY}")
    other.locator(".side select").select_option(taught.collection)
    expect(other).to_have_title(f"Teach · {taught.collection} · pedcc")
    page.reload()
    expect(picker).to_have_value(client.collection)
    picker.select_option(taught.collection)
    expect(page).to_have_title(f"Teach · {taught.collection} · pedcc")
    page.go_back()
    expect(picker).to_have_value(client.collection)


def test_an_upload_is_sent_once_and_what_is_added_meanwhile_stays(page, client):
    with held_back(page, "**/tasks?*"):
        with held_back(page, "**/previews?*"):
            deliver(page, {"shop.zip": zipped(photos("disc", each=2))})
            press(page, "Teach")
        sees(page, "disc")
        expect(page.get_by_role("button", name="Teach", exact=True)).to_have_count(0)
        stage(page, "grid")
    sees(page, "1 class, 1 image")
    expect(page.get_by_label("Name of class 1")).to_have_value("grid")
    assert [task.classes for task in client.tasks()] == [["disc"]]


def test_a_choice_of_reading_goes_with_its_archive(page):
    deliver(page, {"nested.zip": NESTED})
    press(page, "Use each image's own folder")
    sees(page, "1 class, 4 images")
    press(page, "Remove nested.zip")
    deliver(page, {"again.zip": NESTED})
    sees(page, "Use the top folders")


def test_staged_photos_are_not_lost_by_a_reload_or_a_slip(page):
    stage(page, "disc")
    press(page, "Remove 0.jpg")
    press(page, "Put back")
    go(page, "Classes")
    go(page, "Teach")
    sees(page, "1 class, 1 image")
    with page.expect_event("dialog") as warned:
        page.evaluate("setTimeout(() => location.reload())")
    assert warned.value.type == "beforeunload"
    warned.value.dismiss()


def test_replace_says_how_many_photos_it_drops(page, client):
    client.learn(zipped(photos("disc", "grid")))
    stage(page, "disc", 50)
    page.get_by_label("Replace these").check()
    sees(page, "This drops 5 photos")
    press(page, "Teach")
    sees(page, "5 removed")
    assert counts(client) == {"disc": 1, "grid": 5}


def test_a_lesser_key_chooses_among_its_collections(visitor, client, taught):
    client.learn(photo("disc"), label="disc")
    visitor.goto(f"/#key={client.create_key('predict').key}")
    visitor.locator(".side select").select_option(taught.collection)
    expect(visitor).to_have_title(f"Try · {taught.collection} · pedcc")
    expect(visitor.get_by_role("button", name="New collection")).to_have_count(0)


def test_back_closes_a_dialog_and_the_camera(page):
    go(page, "Classes")
    go(page, "Teach")
    press(page, "Camera")
    stream = page.locator("video").evaluate_handle("video => video.srcObject")
    assert stream.evaluate("stream => stream.active")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert not stream.evaluate("stream => stream.active")


def test_a_reload_during_an_outage_keeps_the_key(page):
    page.route("**/me*", lambda route: route.abort())
    page.reload()
    sees(page, "The service does not answer")
    page.unroute_all()
    press(page, "Try again")
    sees(page, "Add some photos to begin")


def test_a_new_key_is_copied(page, service):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    go(page, "Settings")
    press(page, "New key")
    press(page, "Create")
    press(page, "Copy")
    sees(page, "Copied")
    key = page.evaluate("navigator.clipboard.readText()")
    assert service.http.get("/me", headers={"Authorization": f"Bearer {key}"}).json()["role"] == "predict"
