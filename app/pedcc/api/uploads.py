"""The three kinds of upload: how each is read, and how the API docs describe it."""

import asyncio
import base64
import io
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any

from fastapi import Request
from pydantic import BaseModel

from pedcc.api.bodies import Limit, feed_body, parse_json
from pedcc.api.forms import Form, is_multipart
from pedcc.api.spool import Spool
from pedcc.datasets.members import SentFile
from pedcc.errors import Invalid
from pedcc.names import clean_label
from pedcc.schemas.predictions import EncodedImage
from pedcc.schemas.tasks import TaskOptions
from pedcc.services.gateway import Gateway
from pedcc.services.tasks.intake import Upload

_JSON_START = 1024  # bytes
_DATA_URL = re.compile(r"\Adata:[^,]*;base64,")
_FILE = {"type": "string", "format": "binary"}
_FILES = {"type": "array", "items": _FILE}


def _form(**properties: object) -> dict[str, Any]:
    return {"multipart/form-data": {"schema": {"type": "object", "properties": properties}}}


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    return _body({"application/json": {"schema": model.model_json_schema()}})


IMAGE_BODY = _body(
    _form(file=_FILE)
    | {"application/octet-stream": {"schema": _FILE}}
    | {"application/json": {"schema": EncodedImage.model_json_schema()}}
)
IMAGES_BODY = _body(_form(files=_FILES))
LABELLED_BODY = _body(
    _form(
        archive=_FILES | {"description": "ZIP or tar archives, with a folder for each class."},
        files=_FILES | {"description": "Images named LABEL/NAME, a label table, or any images with `label`."},
        label={"type": "string", "default": "", "description": "One label for every image."},
        options=TaskOptions.model_json_schema() | {"example": {}},
    )
)


@asynccontextmanager
async def one_image(request: Request, gateway: Gateway) -> AsyncIterator[SentFile]:
    limit = Limit(gateway.settings.max_image_bytes, "PEDCC_MAX_IMAGE_BYTES")
    with closing(Spool(gateway.scratch)) as spool:
        if is_multipart(request):
            form = Form(spool, ["file"], Limit(2, "POST /predict/batch takes several"))
            await form.read(request, limit)
            if len(form.files("file")) != 1:
                raise Invalid("Send exactly one image, as the part `file`. POST /predict/batch takes several.")
            yield form.files("file")[0]
        else:

            def consume(data: bytes) -> None:
                spool.write(data)
                spool.settle()

            is_json = request.headers.get("content-type", "").lower().startswith("application/json")
            await feed_body(request, limit, consume)
            file = SentFile(b"", spool.size, partial(spool.open, 0, spool.size))
            yield await asyncio.to_thread(_out_of_json, file) if is_json else file


def _out_of_json(sent: SentFile) -> SentFile:
    """Some programs call every body JSON, so one that starts otherwise is the file itself."""
    if not sent.open().read(_JSON_START).lstrip().startswith(b"{"):
        return sent
    text = parse_json(sent.open().read(), EncodedImage, "the body").image
    text = "".join(_DATA_URL.sub("", text).split()).replace("-", "+").replace("_", "/")
    try:
        data = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise Invalid("`image` is not base64.") from None
    return SentFile(b"", len(data), partial(io.BytesIO, data))


@asynccontextmanager
async def many_images(request: Request, gateway: Gateway) -> AsyncIterator[list[SentFile]]:
    settings = gateway.settings
    with closing(Spool(gateway.scratch)) as spool:
        form = Form(spool, ["files"], Limit(settings.max_batch_files, "PEDCC_MAX_BATCH_FILES"))
        await form.read(request, Limit(settings.max_batch_bytes, "PEDCC_MAX_BATCH_BYTES"))
        if not form.files("files"):
            raise Invalid("Send at least one image, as a part named `files`.")
        yield form.files("files")


@asynccontextmanager
async def labelled_images(request: Request, gateway: Gateway) -> AsyncIterator[Upload]:
    settings = gateway.settings
    with closing(Spool(gateway.scratch)) as spool:
        fields = ["archive", "files", "label", "options"]
        form = Form(spool, fields, Limit(settings.max_task_files, "PEDCC_MAX_TASK_FILES"))
        await form.read(request, Limit(settings.max_task_bytes, "PEDCC_MAX_TASK_BYTES"))
        label = form.value("label")
        try:
            text = clean_label(label.decode()) if label else None
        except UnicodeDecodeError:
            raise Invalid("`label` is not UTF-8.") from None
        options = parse_json(form.value("options") or b"{}", TaskOptions, "`options`")
        yield Upload(form.files("archive"), form.files("files"), text, options)
