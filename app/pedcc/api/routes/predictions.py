"""Recognise images."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from pedcc.api.dependencies import InCollection, Needs, Services
from pedcc.api.hangups import while_connected
from pedcc.api.responses import PRIVATE, answers
from pedcc.api.uploads import IMAGE_BODY, IMAGES_BODY, many_images, one_image
from pedcc.schemas.predictions import BatchResult, Prediction, PredictQuery
from pedcc.services.auth.access import Caller

router = APIRouter(prefix="/predict", tags=["Predict"])

Asker = Annotated[Caller, Depends(Needs("predict"))]


@router.post("", openapi_extra=IMAGE_BODY)
async def predict(
    request: Request, gateway: Services, caller: Asker, query: Annotated[PredictQuery, Query()]
) -> Prediction:
    """Label one image, sent as the part `file`, as the raw body, or in JSON."""
    gateway.predictor.check_room()
    async with one_image(request, gateway) as file:
        return await while_connected(request, gateway.predictor.predict(query, file, caller.key_id))


@router.post("/batch", openapi_extra=IMAGES_BODY)
async def predict_batch(
    request: Request, gateway: Services, caller: Asker, query: Annotated[PredictQuery, Query()]
) -> BatchResult:
    """Label many images with one version. An unreadable one gets an `error` and affects no other."""
    gateway.predictor.check_room()
    async with many_images(request, gateway) as files:
        return BatchResult(
            results=await while_connected(request, gateway.predictor.predict_batch(query, files, caller.key_id))
        )


@router.post("/picture", openapi_extra=IMAGE_BODY, **answers("image/jpeg"))
async def picture(request: Request, gateway: Services, caller: Asker, query: InCollection) -> Response:
    """The image as a JPEG that any browser shows. Nothing is kept."""
    gateway.predictor.check_room()
    async with one_image(request, gateway) as file:
        data = await while_connected(request, gateway.predictor.picture(file))
    return Response(data, media_type="image/jpeg", headers=PRIVATE)
