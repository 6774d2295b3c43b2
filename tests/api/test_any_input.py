import subprocess
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from tests.support.pictures import photos, zipped
from tests.support.processes import ADMIN_KEY, PEDCC, Service


def test_nothing_that_schemathesis_sends_gives_a_500(tmp_path):
    with Service(tmp_path) as service:
        service.client().learn(zipped(photos("disc", "grid")))
        command = [Path(PEDCC).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
        command += ["--header", f"Authorization: Bearer {ADMIN_KEY}", "--seed", "1", "--max-examples", "15"]
        command += ["--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"]
        command += ["--warnings", "off"]  # they are long, and would push the failures out of the message
        command += ["--exclude-path", "/export"]  # each takes half a minute, and its query is that of other routes
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-6000:]
    assert "Traceback" not in service.log


@given(st.data())
def test_no_damage_to_a_multipart_body_gives_a_500(service, data):
    request = service.http.build_request(
        "POST", "/", files={"archive": zipped(photos("disc", each=1))}, data={"label": "a"}
    )
    body = request.read()
    at = data.draw(st.integers(0, 330) | st.integers(len(body) - 160, len(body)))
    damaged = body[:at] + data.draw(st.binary(max_size=4)) + body[at + data.draw(st.integers(0, 4)) :]
    response = service.http.post(
        "/previews", content=damaged, headers={"Content-Type": request.headers["content-type"]}
    )
    assert response.status_code in (200, 400, 413, 415, 422)
