"""What is typed while an answer is on its way is still there, with the focus, when it has come."""

from playwright.sync_api import expect

from tests.support.browser import choose, go, held_back, press, unfold
from tests.support.pictures import photo, photos, write_folder, zipped


def goes_on_typing(page, field, before, after):
    expect(field).to_be_focused()
    page.keyboard.type(after)
    expect(field).to_have_value(before + after)


def test_a_deletion_that_fails_says_so(page, client):
    client.learn(zipped(photos("disc", each=1)))
    page.goto("/#/classes/disc")
    page.route("**/admin/classes/*", lambda route: route.abort())
    press(page, "Delete disc")
    press(page, "Delete")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_unsaved_settings_outlast_a_revoked_key_and_stay_in_their_collection(page, client, taught):
    client.create_collection(client.collection)
    key = client.create_key("predict")
    page.reload()
    go(page, "Settings")
    unfold(page)
    page.get_by_label("Scoring").select_option("cosine")
    rate = page.get_by_label("Percent of usual")
    press(page, f"Revoke {key.id}")
    with held_back(page, "**/admin/keys/*"):
        press(page, "Revoke")
        rate.fill("1")
    expect(page.get_by_role("button", name=f"Revoke {key.id}")).to_have_count(0)
    expect(page.get_by_label("Scoring")).to_have_value("cosine")
    goes_on_typing(page, rate, "1", "2")

    picker = page.locator(".side select")
    picker.focus()
    picker.select_option(taught.collection)
    expect(page.get_by_text(f"For the collection {taught.collection},")).to_be_visible()
    expect(rate).to_have_value("")
    expect(picker).to_be_focused()


def test_a_label_typed_while_a_correction_is_learned(page, client, tmp_path):
    client.learn(zipped(photos("disc", "grid", each=3)))
    go(page, "Try")
    choose(page, "Choose photos", write_folder(tmp_path, {"a.jpg": photo("cross")}) / "a.jpg")
    label = page.get_by_label("Something else?")
    with held_back(page, "**/tasks?*"):
        label.fill("cross")
        label.press("Enter")
        page.keyboard.type("pl")
    expect(page.locator(".verdict")).to_have_text("cross")
    goes_on_typing(page, label, "pl", "us")


def test_the_focus_outlasts_a_preview(page, tmp_path):
    replace = page.get_by_label("Replace these classes")
    with held_back(page, "**/previews?*"):
        choose(page, "Choose a folder", write_folder(tmp_path, photos("disc", "grid", each=1)))
        replace.focus()
    expect(page.locator(".send")).to_contain_text("2 classes, 2 images")
    expect(replace).to_be_focused()
