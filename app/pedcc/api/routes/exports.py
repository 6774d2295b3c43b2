"""Take a collection out of the service."""

from fastapi import APIRouter, Request, Response

from pedcc.api.dependencies import ADMIN, InCollection, Services
from pedcc.api.hangups import while_connected
from pedcc.api.responses import PRIVATE, answers

router = APIRouter(tags=["Collections"], dependencies=[ADMIN])


@router.get("/export", **answers("application/octet-stream"))
async def export(request: Request, gateway: Services, query: InCollection) -> Response:
    """The present version as one ONNX file, with no keys, history or photos. It takes about half a minute."""
    data = await while_connected(request, gateway.exports.export(query.collection))
    headers = PRIVATE | {"Content-Disposition": f'attachment; filename="{query.collection}.onnx"'}
    return Response(data, media_type="application/octet-stream", headers=headers)
