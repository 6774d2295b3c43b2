"""Many tuned collections on one gateway: its memory, and each one's speed in turns with a gateway that has one."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import installations, load, protocol, serving
from benchmarks.reporting import describe_machine, heading, row
from pedcc.ml.encoders.spec import EncoderSpec, spec_from_json, spec_to_json
from pedcc.ml.training.experts import Images, train_on
from pedcc.registry.features import Encoding
from pedcc.registry.rebuilding import materials
from pedcc.registry.tables import encoders
from pedcc.services.backend import Backend
from pedcc.services.versions.image_sums import StoredFeatures
from pedcc.settings import Settings
from pedcc.storage.files import save_artifact
from tests.support.processes import Service
from tests.support.stock import teach_features


def copies(original: Path, folder: Path, names: Sequence[str]) -> None:
    """Each is the tuned collection again, under an encoder with files of its own, so the gateway shares nothing."""
    source, target = (Backend(Settings(data_dir=place)) for place in (original, folder / "data"))
    with closing(source.database), closing(target.database):
        version = source.catalogue.latest("default")
        described = source.catalogue.describe(version)
        spec, taught = (
            spec_from_json(described.encoder),
            materials(source.database, version.collection_id, described.encoding),
        )
        features = StoredFeatures(source.database, described.encoding).of_images([m.image_id for m in taught])
        images = Images([described.labels[material.class_id] for material in taught], features)
        network, compiled = train_on(images).network, source.tuned_files.folder(spec.tuned.artifact)
        for name in names:
            artifact = save_artifact(target.store, name, 1, source.artifact(spec.tuned.artifact))
            own = replace(spec, tuned=spec.tuned._replace(artifact=artifact))
            record(target, name, own, teach_features(target, name, images, network, own))
            for path in filter(Path.is_dir, compiled.iterdir()):
                renamed = path.name.replace(spec.fingerprint, own.fingerprint)
                shutil.copytree(path, target.tuned_files.folder(artifact) / renamed)


def record(backend: Backend, collection: str, spec: EncoderSpec, task_id: str) -> None:
    stored = spec_to_json(spec)
    owner = {"collection_id": backend.catalogue.latest(collection).collection_id, "task_id": task_id}
    own = {"artifact": spec.tuned.artifact, "encoding": Encoding.of(stored, None).plain, "published": True}
    with backend.database.write() as connection:
        connection.execute(encoders.insert().values(**owner, **own, origin=stored, trained_on=[]))


def turn(service: Service, collection: str, images: Iterator[bytes], seconds: float) -> tuple[float, float]:
    """Images a second for eight clients, and for one."""
    crowd, alone = (load.drive(service.port, images, clients, seconds, collection).rate for clients in (8, 1))
    return crowd, alone


def main() -> None:
    parser = installations.arguments(__doc__)
    parser.add_argument("--collections", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=2, help="of load in each turn")
    parser.set_defaults(sets=["grocery"])
    options = parser.parse_args()
    names = [f"{number:032x}" for number in range(options.collections)]
    describe_machine()
    shares = (
        f"{which} share of its speed alone, {who}" for who in ("8 clients", "one") for which in ("median", "least")
    )
    heading(f"{len(names)} tuned collections", "set", "MB with one", "MB with all", *shares)
    for name, train, test in protocol.chosen_sets(options):
        with serving.scratch() as folder:
            with installations.prepared(name, train, options) as original:
                copies(original.data_dir, folder / "all", names)
                copies(original.data_dir, folder / "one", names[:1])
            with Service(folder / "all") as shared, Service(folder / "one") as alone:
                ask = partial(turn, images=load.stream(test), seconds=options.seconds)
                for collection in names:
                    shared.client(collection).predict(test[0].data)
                ask(alone, names[0])
                ratios = np.array([np.divide(ask(shared, collection), ask(alone, names[0])) for collection in names])
                memory = (round(serving.megabytes(service.family()[0])) for service in (alone, shared))
                row(name, *memory, *(summary(own) for own in ratios.T for summary in (np.median, np.min)))


if __name__ == "__main__":
    main()
