"""Every error leaves as RFC 9457 problem+json."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from pedcc.errors import PedccError
from pedcc.schemas.common import Problem, explain

MEDIA_TYPE = "application/problem+json"
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    code: {"description": description, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for code, description in {"4XX": "Refused; `detail` says why.", "5XX": "Failed; 503 is worth a retry."}.items()
}

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    # Closing spares the client from sending the rest of a body that is already refused.
    408: {"Connection": "close"},
    413: {"Connection": "close"},
    503: {"Retry-After": "2"},
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump_json()
    return Response(body, status, {**_HEADERS.get(status, {}), **(headers or {})}, MEDIA_TYPE)


def answer_errors_with_problems(app: FastAPI) -> None:
    @app.exception_handler(PedccError)
    async def refused(request: Request, error: PedccError) -> Response:
        return problem(error.status, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return problem(422, explain(list(error.errors())))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        docs = f"{request.scope.get('root_path', '')}/docs"
        return problem(error.status_code, f"{error.detail}. The routes are described at {docs}.", error.headers)
