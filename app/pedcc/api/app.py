"""Build the FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from pedcc.api import descriptors, problems
from pedcc.api.admission import Admission, Lingering
from pedcc.api.console import mount_console
from pedcc.api.docs import mount_docs
from pedcc.api.observing import Observing
from pedcc.api.prefix import Prefixed
from pedcc.api.routes import (
    classes,
    collections,
    experts,
    exports,
    images,
    keys,
    operations,
    predictions,
    reviews,
    tasks,
    versions,
)
from pedcc.services.gateway import Gateway
from pedcc.settings import Settings

_DESCRIPTION = "Press **Authorize** and paste a key. Then teach with `POST /tasks`, and ask with `POST /predict`."


def create_app(settings: Settings) -> FastAPI:
    """Migrate, load the encoder and start the background work. The end of the app's lifespan stops it."""
    gateway = Gateway(settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        await gateway.check_ready()
        yield
        await asyncio.to_thread(gateway.close)

    app = FastAPI(
        title="pedcc",
        description=_DESCRIPTION,
        version=version("pedcc"),
        lifespan=lifespan,
        responses=problems.DOCUMENTED,
        redoc_url=None,
        docs_url=None,
        generate_unique_id_function=lambda route: route.name,
        telemetry={
            "tracing": False,
            "metrics": False,
            "logs": False,
            "operation_spans": False,
            "auto_configure": False,
        },
    )
    app.state.gateway = gateway
    for routes in (
        predictions,
        tasks,
        images,
        reviews,
        classes,
        experts,
        versions,
        collections,
        exports,
        keys,
        operations,
    ):
        app.include_router(routes.router)
    app.include_router(keys.own_key)
    mount_console(app)
    mount_docs(app)
    problems.answer_errors_with_problems(app)
    app.add_middleware(Admission, most=descriptors.budget().requests)
    app.add_middleware(Observing, metrics=gateway.metrics)
    app.add_middleware(Lingering, patience=settings.upload_stall_seconds)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.strip().rstrip("/").lower() for origin in settings.cors_origins.split(",")],
            allow_methods=["GET", "POST", "PATCH", "DELETE"],
            allow_headers=["Authorization", "Idempotency-Key"],
            expose_headers=["Location", "Retry-After", "X-Request-ID"],
        )
    if prefix := settings.root_path.rstrip("/"):
        paths = ["/console", "/docs", "/openapi.json", *app.openapi()["paths"]]
        app.add_middleware(Prefixed, prefix=prefix, routes=paths)
    return app
