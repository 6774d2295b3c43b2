"""Predict from an exported file, on ONNX Runtime. It imports nothing that the small install lacks."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from pedcc.errors import Damaged, Invalid, some
from pedcc.imaging.decoder import Decoder
from pedcc.ml.answers import Answer, Match, best_of
from pedcc.ml.inspection.memory_bank import heatmap_of
from pedcc.ml.onnx_setup import import_onnxruntime
from pedcc.schemas.common import WHOLE_IMAGE
from pedcc.schemas.exports import FORMAT, ExportInfo
from pedcc.schemas.predictions import Anomaly, Prediction, PredictQuery
from pedcc.services.versions.predictions import Predictions


class FromExport:
    def __init__(self, path: Path) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # or it warns of the optional input
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
            described = json.loads(self._session.get_modelmeta().custom_metadata_map["pedcc"])
        except Exception as error:  # the runtime's own have no common base
            raise Damaged(f"{path} is not a whole pedcc export: {error}") from error
        if described["format"] > FORMAT:
            raise Damaged(f"{path} has export format {described['format']}, which needs a newer pedcc.")
        self._info = info = ExportInfo.model_validate(described)
        self._labels, self.collection = [entry.label for entry in info.classes], info.collection
        classes = dict(zip(self._labels, info.classes, strict=True))
        self._predictions = Predictions(info.version, self._labels, classes, info.settings.accept_above)
        self._decoder = Decoder()

    def predict(self, data: bytes, query: PredictQuery) -> Prediction:
        info, settings, region = self._info, self._info.settings, next(iter(query.region), None)
        if query.scoring not in (None, settings.scoring):
            raise Invalid(f"An export has the scoring that its collection had, which is {settings.scoring}.")
        # Decoded as the service does it, so the file's own region and resizing are left nothing to do.
        region = region or settings.region
        inputs: dict[str, Any] = {
            "image": self._decoder.decode(io.BytesIO(data), info.shape, settings.pixel_range, region)
        }
        inputs |= {"region": np.array(WHOLE_IMAGE, np.float32)} if settings.region else {}
        names = [output.name for output in self._session.get_outputs()]
        found, anomaly = dict(zip(names, self._session.run(names, inputs), strict=True)), None
        if info.anomaly_threshold is not None:
            heatmap = heatmap_of(found["distances"]).round(4).tolist() if query.heatmap else None
            anomaly = Anomaly(score=float(found["anomaly"]), threshold=info.anomaly_threshold, heatmap=heatmap)
        return self._predictions.of(self._answer(found, query), region, anomaly)

    def _answer(self, found: dict[str, Any], query: PredictQuery) -> Answer:
        scores, confidences, count = found["score"], found["confidence"], len(self._labels)
        if query.classes:
            if missing := set(query.classes).difference(self._labels):
                raise Invalid(f"These classes have not been taught: {some(sorted(missing))}.")
            allowed = np.isin(self._labels, query.classes)
            shares, count = (confidences.astype(float) + 1e-300) * allowed, int(allowed.sum())
            scores, confidences = np.where(allowed, scores, -np.inf), confidences.sum() * shares / shares.sum()
        top = [
            Match(
                self._labels[k],
                float(confidences[k]),
                float(found["cosine"][k]),
                float(scores[k]),
                self._info.classes[k].expert_id,
            )
            for k in best_of(scores, min(query.top_k, count))
        ]
        return Answer(top, float(found["familiarity"]), bool(found["unknown"]), confidences)
