"""An inspection collection, from a few good parts to a learned pooling."""

import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from benchmarks.datasets import among, as_zip, first_of_each, suite_set
from pedcc import Recogniser
from pedcc.errors import Conflict
from pedcc.ml.inspection.curves import auroc
from tests.cli.running import run
from tests.support.answers import refused
from tests.support.parts import SMALL, part, parts, plate
from tests.support.pictures import encoded, photo, photos, write_folder, zipped
from tests.support.processes import ADMIN_KEY

HOLE, SCRATCH, GOOD = part(900, "hole"), part(901, "scratch"), part(902)


@pytest.fixture
def line(client):
    client.create_collection(client.collection, normal="good", encoder=SMALL, tuning="manual")
    client.learn(zipped(parts("good", 12)))
    return client


def rejected(answer, normal="good"):
    return answer.unknown or answer.label != normal


def peak(answer):
    heatmap = np.array(answer.anomaly.heatmap)
    row, column = np.unravel_index(heatmap.argmax(), heatmap.shape)
    return (column + 0.5) / heatmap.shape[1], (row + 0.5) / heatmap.shape[0]


def test_good_parts_alone_find_a_defect_and_say_where(line):
    good, bad = line.predict(GOOD), line.predict(HOLE, heatmap=True)
    assert (good.label, good.unknown, good.anomaly.heatmap) == ("good", False, None)
    assert good.anomaly.score < good.anomaly.threshold == bad.anomaly.threshold < bad.anomaly.score
    assert (bad.unknown, bad.confidence < 0.5 < good.confidence) == (True, True)
    assert peak(bad) == pytest.approx((0.7, 0.3), abs=0.13)
    assert np.max(bad.anomaly.heatmap) == pytest.approx(bad.anomaly.score, abs=1e-3)
    assert line.predict(photo("disc")).unknown
    report = line.report(next(line.tasks()).id)
    assert (report.accuracy, report.mean_recall, report.inspection.good, report.inspection.bad) == (None, None, 12, 0)


@pytest.mark.parametrize("at", [(0.02, 0.5), (0.98, 0.98)])
def test_a_defect_at_the_very_edge_is_found(line, at):
    answer = line.predict(part(903, "hole", at=at), heatmap=True)
    assert (answer.unknown, peak(answer)) == (True, pytest.approx(at, abs=0.13))


def test_the_heat_map_of_a_long_part_lies_over_the_upright_image(client):
    info = client.create_collection(
        client.collection, normal="good", encoder="dinov2:size=56,width=224,depth=4,patches"
    )
    assert info.encoder == "dinov2:size=56,width=224,depth=4,patches"
    client.learn(zipped(parts("good", 10, size=(448, 112))))
    upright, exif = plate(900, "hole", at=(0.8, 0.3), size=(448, 112)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    files = encoded(upright), encoded(upright.transpose(Image.Transpose.ROTATE_90), exif=exif)
    plain, turned = client.predict_many(files, heatmap=True)
    assert (np.shape(turned.anomaly.heatmap), turned.unknown) == ((4, 16), True)
    assert peak(turned) == peak(plain) == pytest.approx((0.8, 0.3), abs=0.13)


def test_bad_examples_name_their_defect_and_hide_no_other(line):
    before = line.predict(SCRATCH).anomaly
    for count in (1, 6):
        line.learn(zipped(parts("hole", count, start=100)))
        assert (line.predict(HOLE).label, rejected(line.predict(GOOD))) == ("hole", False)
        assert rejected(untaught := line.predict(SCRATCH))
        assert untaught.anomaly.score == pytest.approx(before.score, rel=0.02)
    assert rejected(line.predict(HOLE, scoring="cosine"))


def test_a_defect_that_was_taught_as_good_passes_until_that_is_put_right(line):
    before = line.predict(HOLE).anomaly
    mistake = line.learn(zipped({"good/oops.png": HOLE}))
    assert not rejected(line.predict(HOLE))
    (image,) = (image for image in line.images() if image.name.endswith("oops.png"))
    moved = line.change_images(relabel={image.id: "hole"})
    assert line.predict(HOLE).label == "hole"
    line.undo(moved.task_id)
    line.undo(mistake.id)
    after = line.predict(HOLE)
    assert (after.unknown, after.anomaly.threshold) == (True, pytest.approx(before.threshold))


def test_near_copies_do_not_lower_the_threshold(line):
    before = line.predict(GOOD).anomaly.threshold
    line.learn(zipped({f"good/{n}-{q}.jpg": encoded(plate(n), "JPEG", quality=q) for n in range(12) for q in (99, 97)}))
    assert line.predict(GOOD).anomaly.threshold > 0.95 * before
    assert not rejected(line.predict(GOOD))


def test_the_threshold_follows_unknown_rate_and_the_setting_follows_its_class(line):
    usual = line.predict(GOOD).anomaly.threshold
    line.configure_collection(line.collection, unknown_rate=0.4)
    assert line.predict(GOOD).anomaly.threshold < usual
    line.configure_collection(line.collection, unknown_rate=0)
    assert not line.predict(HOLE).unknown
    line.configure_collection(line.collection, unknown_rate=None)
    line.rename_class("good", "ok")
    assert line.predict(HOLE).anomaly.threshold == pytest.approx(usual)
    assert line.configure_collection(line.collection, normal=None).normal is None
    assert line.predict(HOLE, heatmap=True).anomaly is None


def test_it_needs_no_kept_images_and_a_backup_answers_alike(client, service, tmp_path):
    client.create_collection(client.collection, normal="good", encoder=SMALL, keep_images=False)
    assert "their label is 'good'" in "".join(client.learn(zipped(parts("Good", 4))).warnings)
    assert client.predict(HOLE).anomaly is None
    client.rename_class("Good", "good")
    assert not client.learn(zipped(parts("good", 8, start=10))).warnings
    run("backup", tmp_path / "backup.zip", "--no-images", data_dir=service.data_dir)
    offline = Recogniser(tmp_path / "backup.zip", client.collection).predict(HOLE, heatmap=True)
    served = client.predict(HOLE, heatmap=True)
    assert (offline.unknown, peak(offline)) == (True, peak(served))
    assert offline.anomaly.threshold == pytest.approx(served.anomaly.threshold, rel=1e-3)


def test_a_purge_erases_the_cached_patches(line, service):
    def banks():
        return set(service.data_dir.rglob("*.bank"))

    before = banks()
    line.remove_image(next(line.images()).id, purge=True)
    assert len(before - banks()) == 1
    assert line.predict(HOLE).unknown


def test_what_cannot_inspect_is_refused_with_the_cause(client, http):
    body = {"name": client.collection, "normal": "good", "encoder": "none"}
    refused(http("POST", "/admin/collections", json=body), 422, "vision transformer")
    client.create_collection(client.collection, keep_images=False)
    client.learn(zipped(photos("disc", "grid")))
    with pytest.raises(Conflict, match=r"takes another encoder.*kept images"):
        client.configure_collection(client.collection, normal="disc")
    assert next(entry for entry in client.collections() if entry.name == client.collection).normal is None


def test_the_guide_s_steps_on_mvtec_s_layout_in_the_wrong_order(client, service, tmp_path):
    def pedcc(*arguments):
        return run(*arguments, url=service.url, api_key=ADMIN_KEY, collection=client.collection)

    masks = {f"hole/{n}_mask.png": encoded(Image.new("1", (8 + n, 8))) for n in range(3)}
    splits = {"train": parts("good", 10), "test": parts("good", 3, 50) | parts("hole", 3, 50), "ground_truth": masks}
    files = {f"{split}/{name}": data for split, own in splits.items() for name, data in own.items()}
    folder = write_folder(tmp_path / "plate", files | {"license.txt": b"CC BY-NC-SA"})
    assert "Accuracy: 100" not in pedcc("learn", folder)
    assert [(entry.label, entry.images) for entry in client.classes()] == [("good", 10)]

    pedcc("collections", "set", client.collection, "--normal", "good")
    for command in ("evaluate", "learn"):
        assert "Bad parts missed: 0 of 3." in (printed := pedcc(command, folder))
        assert "AUROC of the anomaly score: 100.0%" in printed
    for _ in range(2):  # the second time, the first one's heat maps lie in the folder
        results = json.loads(pedcc("predict", folder / "test", "--heatmaps", folder / "test/maps", "--json"))["results"]
        assert [result["unknown"] for result in results[3:]] == [True] * 3
    written = {
        path.parent.name: np.asarray(Image.open(path), int) for path in sorted(folder.rglob("50.png.heatmap.jpg"))
    }
    redness = {name: (pixels[..., 0] - pixels[..., 2]).max() for name, pixels in written.items()}
    assert redness["hole"] > 100 > redness["good"]


def test_on_real_leaves_healthy_ones_alone_rank_the_diseased_and_a_tuning_names_them(client, datasets):
    train, test = suite_set(datasets, "coffee")
    train, test = first_of_each(train, 36), first_of_each(test, 20)
    bad = np.array([item.label != "healthy" for item in test])

    def asked():
        answers = list(client.predict_many(item.data for item in test))
        right = np.mean([answer.label == item.label for answer, item in zip(answers, test, strict=True)])
        return np.array([a.anomaly.score for a in answers]), np.array([rejected(a, "healthy") for a in answers]), right

    client.create_collection(client.collection, normal="healthy", encoder="dinov2:size=168,depth=9", tuning="manual")
    client.learn(as_zip(among(train, ["healthy"])))
    scores, alone, _ = asked()
    assert auroc(scores[~bad], scores[bad]) > 0.9
    client.learn(as_zip(train))
    untuned = asked()[2]
    report = client.report(client.tune(minutes=1).id).tuning
    assert (report.published, report.after.encoder) == (True, "dinov2:size=168,depth=9,patches")
    tuned_scores, tuned, right = asked()
    assert right > untuned + 0.03
    assert np.median(tuned_scores / scores) == pytest.approx(1, abs=0.03)
    assert (tuned[bad].mean() >= alone[bad].mean(), tuned[~bad].mean() < 0.2) == (True, True)
