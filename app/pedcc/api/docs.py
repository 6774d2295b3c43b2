"""Serve Swagger UI from its installed package, so that /docs works offline and hands a key to no other site."""

from importlib.resources import files

from fastapi import FastAPI
from fastapi.responses import FileResponse

from pedcc.api.console import page_headers
from pedcc.errors import NotFound

_HEADERS = page_headers("script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:")


def mount_docs(app: FastAPI) -> None:
    swagger = files("fastapi_swagger.resources")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(str(files("pedcc") / "console" / "docs.html"), headers=_HEADERS)

    @app.get("/docs/{name}", include_in_schema=False)
    async def docs_file(name: str) -> FileResponse:
        if name not in ("swagger-ui-bundle.js", "swagger-ui.css"):
            raise NotFound("The API docs have no such file.")
        return FileResponse(str(swagger / name), headers=_HEADERS)
