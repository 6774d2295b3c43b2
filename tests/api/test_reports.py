from tests.support.answers import refused
from tests.support.pictures import photo, photos, zipped


def under(split, files):
    return {f"{split}/{name}": data for name, data in files.items()}


def test_a_report_names_weak_classes_and_mislabelled_files(client):
    client.learn(zipped(photos("stripes", "disc", each=8)))
    files = photos("triangle", "cross", each=7) | photos("dots", each=2) | {"cross/odd.jpg": photo("disc", 30)}
    report = client.report(client.learn(zipped(files)).id)
    assert (report.method, report.images) == ("leave-one-out", 17)
    assert [(m.name, m.answered) for m in report.look_mislabelled] == [("cross/odd.jpg", "disc")]
    assert report.need_more_images == ["dots"]
    assert report.matrices.confusions[0] == [7, 0, 0, 1]
    assert len(report.closest_pairs) == 3


def test_a_report_names_the_old_class_that_a_new_one_is_closest_to(client):
    client.learn(zipped(photos("stripes", "disc")))
    task = client.learn(zipped(photos("cross") | {f"bars/{n}.jpg": photo("stripes", 10 + n) for n in range(5)}))
    closest = client.report(task.id).nearest_old_classes[0]
    assert (closest.first, closest.second) == ("bars", "stripes")


def test_validation_and_test_folders_are_scored_and_never_trained_on(client):
    files = under("train", photos("disc", "grid")) | under("valid", photos("disc", "grid", each=2, start=10))
    task = client.learn(zipped(files | {"test/disc/wrong.jpg": photo("grid", 20)}))
    report = client.report(task.id)
    assert (task.accepted, report.method, report.images, report.accuracy) == (10, "validation", 4, 1)
    assert (report.test.images, report.test.accuracy) == (1, 0)


def test_an_evaluation_scores_any_version_says_what_changed_and_changes_nothing(client, http):
    client.learn(zipped(photos("disc", "grid")))
    client.learn(zipped(photos("cross")))
    test = zipped(photos("disc", "grid", "cross", each=2, start=50))
    now = client.report(client.evaluate(test, against=1).id)
    assert (now.accuracy, len(now.changes.fixed), now.changes.broken) == (1, 2, [])
    old_task = client.evaluate(test, version=1)
    assert {mistake.name for mistake in client.report(old_task.id).wrong} == {"cross/50.jpg", "cross/51.jpg"}
    assert "never taught 'cross'" in old_task.warnings[0]
    assert client.report(client.evaluate(test, classes=["disc"]).id).accuracy == 1 / 3
    assert next(client.versions()).version == 2
    refused(http("POST", "/evaluations", {"version": 9}, files={"archive": test}), 404, "version 9")


def test_an_evaluation_goes_on_past_an_unreadable_file_and_a_version_that_cannot_be_compared(client):
    client.learn(zipped(photos("disc", "cross")))
    client.learn(zipped(photos("grid")))
    files = photos("grid", each=2, start=50) | {"grid/cut.jpg": photo("grid")[:900]}
    task = client.evaluate(zipped(files), against=1, classes=["grid"])
    assert (task.accepted, [skip.name for skip in task.skipped]) == (2, ["grid/cut.jpg"])
    assert "Version 1 could not be compared" in task.warnings[0]
    report = client.report(task.id)
    assert (report.accuracy, report.changes) == (1, None)
