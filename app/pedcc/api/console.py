"""Serve the console's static files, under a policy that lets them load and reach nothing else."""

from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse

from pedcc.errors import NotFound

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def mount_console(app: FastAPI) -> None:
    folder = Path(str(files("pedcc") / "console"))
    shipped = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}

    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        return await console_file("index.html")

    @app.get("/console/{name:path}", include_in_schema=False)
    async def console_file(name: str) -> FileResponse:
        if name not in shipped:
            raise NotFound("The console has no such file.")
        return FileResponse(shipped[name], headers=_HEADERS)
