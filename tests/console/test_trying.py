"""The page Try: many photos, the camera, regions, heat maps and corrections."""

from playwright.sync_api import expect

from tests.support.answers import counts
from tests.support.browser import deliver, go, loaded, press, sees
from tests.support.parts import SMALL, part, parts
from tests.support.pictures import drawing, encoded, heic, photo, photos, zipped


def verdict(page):
    return expect(page.locator(".verdict"))


def test_many_photos_get_an_answer_each_and_any_format_is_shown(page, client):
    client.learn(zipped(photos("disc", "grid", each=8)))
    go(page, "Try")
    files = {"a.heic": heic(drawing("disc", 1)), "b.tiff": encoded(drawing("grid", 1), "TIFF")}
    deliver(page, files | {"c.jpg": b"broken"})
    expect(page.locator(".tile")).to_have_text(["disc", "grid", "Not read"])
    loaded(page.get_by_role("img", name="a.heic"))
    page.locator(".tile").nth(1).click()
    verdict(page).to_have_text("grid")
    loaded(page.get_by_role("img", name="b.tiff"))


def test_a_label_one_letter_off_is_asked_about(page, client):
    client.learn(zipped(photos("disc", "grid", each=3)))
    go(page, "Try")
    deliver(page, {"a.jpg": photo("grid", 50)})
    page.get_by_label("Something else?").fill("gird")
    sees(page, "This makes a new class.")
    page.keyboard.press("Enter")
    sees(page, "Did you mean grid?")
    press(page, "Go on")
    sees(page, "Taught as grid.")
    assert counts(client) == {"disc": 3, "grid": 4}


def test_the_camera_is_followed_and_pushes_nothing_out_of_the_review_queue(page, client):
    client.create_collection(client.collection, review="all")
    client.learn(zipped(photos("disc", "grid", each=3)))
    go(page, "Try")
    press(page, "Camera")
    for _ in range(3):
        with page.expect_response("**/predict?*") as answer:
            verdict(page).to_be_visible()
        assert answer.value.ok
    assert client.predict(photo("disc", 50)).id == next(client.reviews()).id
    assert len(list(client.reviews())) == 1


def test_a_region_is_dragged_or_typed(page, client):
    client.learn(zipped(photos("disc", "grid", each=8)))
    both = drawing("disc", 50).resize((192, 96))
    both.paste(drawing("disc", 1))
    both.paste(drawing("grid", 1), (96, 0))
    go(page, "Try")
    deliver(page, {"a.png": encoded(both)})
    verdict(page).to_be_visible()
    loaded(page.locator(".stage img"))
    box = page.locator(".stage").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 0.4)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 5, box["y"] + box["height"] + 5)
    with page.expect_request("**/predict?*region=0.5%2C0%2C0.5%2C1*"):
        page.mouse.up()
    verdict(page).to_have_text("grid")
    press(page, "Region")
    left = page.get_by_label("From the left")
    left.fill("60")
    press(page, "Done")
    sees(page, "has to lie inside")
    left.fill("0")
    press(page, "Done")
    verdict(page).to_have_text("disc")


def test_a_collection_for_parts_lays_the_heat_map_over_the_defect(page, client):
    press(page, "New collection")
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill(client.collection)
    page.get_by_label("Good and bad parts").check()
    press(page, "Create")
    sees(page, "Created")
    assert client.configure_collection(client.collection, encoder=SMALL).normal == "good"
    client.learn(zipped(parts("good", 12)))
    go(page, "Try")
    deliver(page, {"a.png": part(900, "hole", at=(0.8, 0.2))})
    verdict(page).to_have_text("Unusual")
    strengths = page.get_by_role("img", name="Heat map").evaluate("""canvas => [[0.8, 0.2], [0.2, 0.8]].map(([x, y]) =>
      canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data[3])""")
    assert strengths[0] > 100 > strengths[1]
