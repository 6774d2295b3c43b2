"""Serve the console's static files, under a policy that lets them load and reach nothing else."""

import base64
import hashlib
import re
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse

from pedcc.errors import NotFound


def page_headers(allowed: str) -> dict[str, str]:
    strict = "default-src 'none'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    return {
        "Content-Security-Policy": f"{strict}; {allowed}",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-cache",
    }


def mount_console(app: FastAPI) -> None:
    folder = Path(str(files("pedcc") / "console"))
    shipped = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}
    (inline,) = re.findall(rb"<script>(.*)</script>", shipped["index.html"].read_bytes())
    scripts = f"'self' 'sha256-{base64.b64encode(hashlib.sha256(inline).digest()).decode()}'"
    headers = page_headers(
        f"script-src {scripts}; style-src 'self'; img-src 'self' blob:; require-trusted-types-for 'script'"
    )

    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        return await console_file("index.html")

    @app.get("/console/{name:path}", include_in_schema=False)
    async def console_file(name: str) -> FileResponse:
        if name not in shipped:
            raise NotFound("The console has no such file.")
        return FileResponse(shipped[name], headers=headers)
