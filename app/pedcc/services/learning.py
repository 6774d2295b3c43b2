"""One attempt at a task, from the stored upload to the stored expert. This runs in the trainer."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from typing import IO

import numpy as np

from pedcc.errors import PedccError
from pedcc.ml.arrays import Floats
from pedcc.ml.batches.pack import Sample, Skip, read_manifest
from pedcc.ml.batches.spans import open_span
from pedcc.ml.embedding import embed_files
from pedcc.ml.encoders.engine import Engine
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.expert import Expert
from pedcc.ml.images import Decoder
from pedcc.ml.training import Recipe, train_expert
from pedcc.registry.leases import Lease
from pedcc.registry.publishing import NewExpert
from pedcc.registry.tasks import Account
from pedcc.services.trainer_protocol import Outcome
from pedcc.storage.files import save_artifact, upload_key
from pedcc.storage.store import Store

Report = Callable[[str, int, int], None]  # stage, done, total


class Learner:
    def __init__(self, store: Store, encoders: Encoders, decoder: Decoder) -> None:
        self._store = store
        self._encoders = encoders
        self._decoder = decoder

    def warm_up(self) -> None:
        """Pay for loading the encoder and the optimiser before the first task does."""
        engine = self._encoders.engine(self._encoders.default)
        features = np.eye(2, engine.dimension, dtype=np.float32)
        train_expert(features, ["a", "b"], Recipe(epochs=2), device=self._encoders.device)

    def learn(self, lease: Lease, report: Report) -> Outcome:
        engine = self._encoders.engine(EncoderSpec.from_json(lease.encoder))
        with self._store.reading(upload_key(lease.task_id), lambda done: report("fetching", done, 0)) as pack:
            manifest = read_manifest(pack)
            ordered = sorted(manifest.samples, key=lambda sample: (sample.split != "train", sample.label, sample.name))
            samples, features, unreadable = self._embed(engine, pack, ordered, report)

        labels = [sample.label for sample in samples if sample.split == "train"]
        warnings = [
            f"The class {label!r} was not learned: it has no usable training image."
            for label in sorted(manifest.offered.difference(labels))
        ]
        account = Account(len(labels), sorted(set(labels)), [*manifest.skipped, *unreadable], warnings)
        if not labels:
            name, reason = account.skipped[0]
            error = f"No image can be used; `skipped` gives each reason. The first, {name!r}: {reason}"
            return Outcome(account, error=error)

        recipe = Recipe(**lease.options.model_dump(include={f.name for f in fields(Recipe)}, exclude_none=True))
        expert = train_expert(
            features[: len(labels)],
            labels,
            recipe,
            device=self._encoders.device,
            on_step=lambda done, total: report("training", done, total),
        )
        data = expert.to_bytes()
        published = NewExpert(
            architecture=lease.options.architecture,
            artifact=save_artifact(self._store, lease.task_id, lease.attempt, data),
            size=len(data),
            settings=asdict(recipe) | {"dimension": expert.head.centres.shape[1], "engine": engine.description},
            metrics=_held_out_accuracy(expert, samples[len(labels) :], features[len(labels) :]),
            outputs=list(zip(expert.statistics.labels, expert.statistics.counts.tolist(), strict=True)),
        )
        return Outcome(account, published)

    def _embed(
        self, engine: Engine, pack: IO[bytes], samples: Sequence[Sample], report: Report
    ) -> tuple[list[Sample], Floats, list[Skip]]:
        features = np.empty((len(samples), engine.dimension), dtype=np.float32)
        readable: list[Sample] = []
        unreadable: list[Skip] = []
        results = embed_files(engine, self._decoder, samples, lambda s: open_span(pack.fileno(), s.offset, s.size))
        for done, (sample, result) in enumerate(zip(samples, results, strict=True), start=1):
            if isinstance(result, PedccError):
                unreadable.append(Skip(sample.name, str(result)))
            else:
                features[len(readable)] = result
                readable.append(sample)
            report("embedding", done, len(samples))
        return readable, features[: len(readable)], unreadable


def _held_out_accuracy(expert: Expert, samples: Sequence[Sample], features: Floats) -> dict[str, object]:
    """By split, among this task's own classes."""
    if not samples:
        return {}
    alone = Ensemble([("", expert)])
    hits: dict[str, list[bool]] = {}
    for sample, row in zip(samples, features, strict=True):
        hits.setdefault(sample.split, []).append(alone.rank(row)[0].label == sample.label)
    return {split: {"images": len(right), "accuracy": sum(right) / len(right)} for split, right in hits.items()}
