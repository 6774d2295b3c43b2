"""The timeline, and following a task."""

from playwright.sync_api import expect

from pedcc import Client, Recogniser
from pedcc.schemas.reports import EncoderScore, TuningReport
from tests.support.browser import go, press, sees
from tests.support.pictures import photo, photos, zipped


def test_it_follows_and_says_who_did_what_and_what_was_undone(page, client, service):
    go(page, "History")
    key = client.create_key("teach", name="<b>till 3</b>").key
    with Client(service.url, key, collection=client.collection) as till:
        task = till.learn(zipped(photos("disc", each=2)))
    line = page.get_by_role("listitem").filter(has=page.get_by_role("link"))
    expect(line).to_contain_text("Learned 1 class from 2 images: disc")
    expect(line).to_contain_text("<b>till 3</b>")
    client.undo(task.id)
    expect(line.locator(".badge")).to_have_text("undone")
    sees(page, "Undid “Learned 1 class")
    line.get_by_role("link").click()
    sees(page, "This task no longer counts")


def test_a_purged_version_is_not_offered(page, client):
    client.learn(zipped(photos("disc", each=2)))
    client.remove_expert(client.learn(zipped(photos("grid", each=2))).expert_id, purge=True)
    go(page, "History")
    expect(page.get_by_role("button", name="Restore version 1")).to_be_visible()
    expect(page.get_by_role("button", name="Restore version 2")).to_have_count(0)


def test_a_lost_progress_request_is_not_a_failure(page, client):
    task = client.learn(zipped(photos("disc", "grid", each=3)))
    running = task.model_dump(mode="json") | {"status": "running"}
    page.route(f"**/tasks/{task.id}?collection*&wait*", lambda route: route.abort(), times=2)
    page.route(f"**/tasks/{task.id}?collection*", lambda route: route.fulfill(json=running), times=1)
    with page.expect_event("requestfailed"):
        page.goto(f"/#/tasks/{task.id}")
    sees(page, "Learned 2 classes from 6 images")


def test_a_tuning_shows_its_time_left_and_then_before_and_after(page, client):
    client.learn(zipped(photos("disc", "grid", each=3)))
    task = client.tune()  # of too few photos, so the figures are put in on their way to the page
    before, after = (
        EncoderScore(encoder="balanced", tuned=tuned, accuracy=accuracy, images_per_second=speed)
        for tuned, accuracy, speed in ((False, 0.624, 48.2), (True, 0.971, 138))
    )
    report = client.report(task.id)
    report.tuning = TuningReport(published=True, summary="It is better.", before=before, after=after)
    progress = task.progress.model_copy(update={"stage": "tuning", "done": 1, "total": 4, "seconds_left": 180})
    running = task.model_copy(update={"status": "running", "progress": progress})
    page.route("**/report*", lambda route: route.fulfill(json=report.model_dump(mode="json")))
    page.route(f"**/tasks/{task.id}?*", lambda route: route.fulfill(json=running.model_dump(mode="json")))
    page.goto(f"/#/tasks/{task.id}")
    sees(page, "3 min left")
    running = task
    sees(page, "62.4% → 97.1%")
    sees(page, "48 → 138")


def test_the_export_is_saved(page, client, tmp_path):
    client.learn(zipped(photos("disc", "grid", each=3)))
    go(page, "History")
    with page.expect_download(timeout=300_000) as download:
        press(page, "Export for offline use")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    assert (path.stem, Recogniser(path).predict(photo("grid", 50)).label) == (client.collection, "grid")
