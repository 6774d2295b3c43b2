"""An inspection collection's memory bank: which good photos it is made of, and what it says of taught ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pedcc.errors import Damaged
from pedcc.ml.encoders.spec import spec_from_json
from pedcc.ml.hyperparameters import BANK_PHOTOS, LEAST_GOOD_PHOTOS
from pedcc.ml.inspection.inspector import Finding, Inspector
from pedcc.ml.inspection.memory_bank import GoodPhoto, MemoryBank, score_of
from pedcc.ml.inspection.patches import patches_from_bytes
from pedcc.ml.tensor_files import pack, unpack
from pedcc.registry.catalogue import Description, Version
from pedcc.registry.database import Database, in_chunks
from pedcc.registry.examples import Example, Examples
from pedcc.registry.features import Encoding, gives_patches, read_features

_AT_ONCE = 50  # images whose patches are in memory


class Bank(NamedTuple):
    encoding: Encoding
    memory: MemoryBank

    def suits(self, description: Description, good: Iterable[Example]) -> bool:
        ids = [example.image_id for example in chosen(good, description)]
        return (self.encoding, self.memory.photos) == (description.encoding, ids)

    def to_bytes(self) -> bytes:
        parts = dict(vars(self.memory))
        return pack({"encoding": self.encoding, "photos": parts.pop("photos"), "groups": parts.pop("groups")}, parts)

    @classmethod
    def from_bytes(cls, data: bytes) -> Bank:
        facts, tensors = unpack(data)
        return cls(Encoding(*facts["encoding"]), MemoryBank(facts["photos"], facts["groups"], **tensors))


def good_examples(database: Database, version: Version, description: Description) -> list[Example]:
    """None until the encoder gives patches."""
    good = description.classes.get(description.settings.normal or "")
    return Examples(database).of_class(version, good.id) if good and gives_patches(description.encoder) else []


def chosen(good: Iterable[Example], description: Description) -> list[Example]:
    """All, or of too many an equal share from each task, so that a few new ones count. Near copies come last."""
    ages = {expert_id: -position for position, expert_id in enumerate(description.experts)}
    copies, sent, places = Counter[str](), Counter[tuple[int, str]](), {}
    for example in sorted(good):
        copies[example.copy_group] += 1
        sent[turn := (copies[example.copy_group], example.expert_id)] += 1
        places[example] = turn[0], sent[turn], ages.get(example.expert_id, -len(ages))  # one to come is the newest
    return sorted(sorted(places, key=places.__getitem__)[:BANK_PHOTOS])


def bank_of(database: Database, description: Description, good: Iterable[Example]) -> Bank | None:
    """None if there are too few good photos."""
    wanted, encoding = chosen(good, description), description.encoding
    if len({example.copy_group for example in wanted}) < LEAST_GOOD_PHOTOS:
        return None
    patches = _patches(database, [example.image_id for example in wanted], encoding)
    return Bank(encoding, MemoryBank.of([GoodPhoto(e.image_id, e.copy_group, patches[e.image_id]) for e in wanted]))


def inspector_of(bank: Bank | None, description: Description, labels: Sequence[str]) -> Inspector | None:
    """`labels` are the ensemble's."""
    settings, spec = description.settings, spec_from_json(description.encoder)
    if not (bank and spec and settings.normal):
        return None
    return Inspector(bank.memory, labels.index(settings.normal), settings.unknown_rate, bool(spec.tuned))


def left_out_findings(
    database: Database, encoding: Encoding, inspector: Inspector | None, images: Sequence[tuple[str, str]]
) -> list[Finding]:
    """For taught images, each given as its id and its group of near copies. Empty with no inspector."""
    if inspector is None:
        return []
    bank = inspector.bank
    scores, members = dict(zip(bank.groups, bank.left_out.tolist(), strict=True)), set(bank.photos)
    found = {image: scores[group] for image, group in images if image in members}
    for chunk in in_chunks([pair for pair in images if pair[0] not in found], _AT_ONCE):
        patches = _patches(database, [image for image, _ in chunk], encoding)
        found |= {image: score_of(bank.distances(patches_from_bytes(patches[image]), group)) for image, group in chunk}
    return [inspector.finding(found[image]) for image, _ in images]


def _patches(database: Database, image_ids: Sequence[str], encoding: Encoding) -> dict[str, bytes]:
    found = read_features(database, image_ids, encoding, "patches")
    if not all(map(found.get, image_ids)):
        raise Damaged("The patches of some images are missing from the registry. Rebuild the collection.")
    return found
