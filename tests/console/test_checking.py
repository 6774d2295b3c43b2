"""The pages Score and Review."""

from playwright.sync_api import expect

from tests.support.answers import counts
from tests.support.browser import choose, go, loaded, press, sees
from tests.support.pictures import photo, photos, write_folder, zipped


def test_a_folder_named_test_is_scored_and_sets_the_threshold(page, client, tmp_path):
    client.learn(zipped(photos("disc", "grid", each=8)))
    go(page, "Score")
    page.get_by_label("how many may be wrong").fill("30")
    choose(page, "Choose a folder", write_folder(tmp_path / "test", photos("disc", "grid", each=10, start=50)))
    sees(page, "Scored 20 images")
    press(page, "Use the recommended confidence")
    sees(page, "Answers are now accepted")
    recommended = client.report(next(client.tasks()).id).acceptance.accept_above
    assert [found.accept_above for found in client.collections() if found.name == client.collection] == [recommended]
    assert counts(client) == {"disc": 8, "grid": 8}


def test_a_pile_is_labelled_by_keyboard_alone_and_the_rest_dismissed(page, client):
    client.create_collection(client.collection, review="unsure")
    client.learn(zipped(photos("disc", "grid", each=8)))
    assert all(client.predict(photo("cross", number)).unknown for number in range(4))
    assert len(list(client.reviews())) == 4
    go(page, "Review")
    loaded(page.locator("img.photo"))
    for key in ("Tab", "Tab", "Space", "Tab", "Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("cross\n")
    sees(page, "Taught as cross.")
    assert counts(client)["cross"] == 3
    expect(page.locator("img.photo")).to_have_count(1)
    press(page, "Dismiss")
    sees(page, "Nothing waits for review")
    assert list(client.reviews()) == []
