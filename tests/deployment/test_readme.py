import re
import subprocess
import sys
from pathlib import Path

from PIL import Image

from pedcc.settings import Settings
from tests.support.parts import part, parts
from tests.support.pictures import drawing, encoded, photo, photos, write_folder, zipped
from tests.support.processes import ADMIN_KEY, Service, environment

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def test_the_readmes_commands_and_examples_run(tmp_path):
    first, *examples = re.findall(r"```(sh|python)\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    assert first[1].startswith("make run")
    files = {f"photos/{name}": data for name, data in photos("disc", "grid").items()}
    files |= {f"next-week/{name}": data for name, data in photos("dots").items()}
    write_folder(tmp_path, files | {"new.jpg": photo("grid", 50), "more.zip": zipped(photos("cross"))})
    (tmp_path / ".venv").symlink_to(sys.prefix)
    with Service(tmp_path, ("sh", "-c", f"exec make -C '{ROOT}' run ARGS=\"$*\"", "make"), encoder=None) as service:
        for language, code in examples:
            if not code.startswith("make test"):
                command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
                settings = environment(url=service.url, api_key=ADMIN_KEY)
                assert "grid" in subprocess.check_output(command, cwd=tmp_path, env=settings, text=True), code
        assert [service.client().wait(task.id).version for task in service.client().tasks()] == [3, 2, 1]


def test_the_manual_names_every_setting_and_route(service):
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in Settings.model_fields if f"PEDCC_{name.upper()}`" not in manual] == []
    routes = [re.sub(r"\{\w+\}", "{}", path) for path in service.http.get("/openapi.json").json()["paths"]]
    assert [route for route in routes if f"{route}`" not in re.sub(r"\{\w+\}", "{}", manual)] == []


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", prose)}


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    links = [
        (page.name, page.parent / (file or page.name), anchor)
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert any(anchor for _, _, anchor in links)
    assert [(page, file.name) for page, file, _ in links if not file.exists()] == []
    assert [(page, file.name, anchor) for page, file, anchor in links if anchor and anchor not in anchors(file)] == []


def test_the_inspection_guide_s_commands_run(service, tmp_path):
    files = {f"parts/{name}": data for name, data in parts("good", 10).items()} | {"today/1.png": part(99, "hole")}
    files |= {f"checked/{name}": data for label in ("good", "scratch") for name, data in parts(label, 3, 50).items()}
    write_folder(tmp_path, files)
    settings = environment(url=service.url, api_key=ADMIN_KEY)
    settings["PATH"] = f"{Path(sys.executable).parent}:{settings['PATH']}"
    code = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/inspection.md").read_text(), re.DOTALL))
    assert "Bad parts missed: 0 of 3." in subprocess.check_output(
        ["sh", "-ec", code], cwd=tmp_path, env=settings, text=True
    )
    assert [path.name for path in (tmp_path / "maps").iterdir()] == ["1.png.heatmap.jpg"]


def test_the_checkout_guide_s_commands_run(service, tmp_path):
    def frame(kind, number):
        whole = Image.new("RGB", (192, 192), "grey")
        whole.paste(drawing(kind, number), (96, 0))
        return encoded(whole)

    kinds, folders = {"Gala": "disc", "Fuji": "dots", "Waffle": "grid"}, {"frames": range(6), "checked": range(6, 8)}
    files = {
        f"{top}/{label}/{n}.png": frame(kinds[label], n) for top in folders for label in kinds for n in folders[top]
    }
    write_folder(tmp_path, files | {"now.jpg": frame("cross", 0)})
    settings = environment(url=service.url, api_key=ADMIN_KEY)
    settings["PATH"] = f"{Path(sys.executable).parent}:{settings['PATH']}"
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs/checkout.md").read_text(), re.DOTALL):
        subprocess.run(
            ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code],
            cwd=tmp_path,
            env=settings,
            check=True,
        )
    with service.client("shop") as client:
        assert client.predict(frame("cross", 0)).label == "Quince"
