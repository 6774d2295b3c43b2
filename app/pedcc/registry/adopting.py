"""Give records to images that an expert of release 0.1 holds only as sums, once they have been sent again."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, Row
from pedcc.registry.features import Encoding
from pedcc.registry.leases import Lease, Outdated, require_lease
from pedcc.registry.records import copy_groups
from pedcc.registry.tables import CORRECTION, examples, experts, networks


class Summed(NamedTuple):
    """An expert of release 0.1 that has images with no record."""

    expert_id: str
    artifact: str
    adopted: list[int]
    images: dict[int, int]  # those with no record, by output
    trained: int  # all that it learned


class Adoption(NamedTuple):
    image_id: str
    name: str
    expert_id: str
    output: int
    photo: int | None  # its position among the expert's photos, if the expert kept its features
    is_correction: bool = False


def summed_experts(database: Database, collection_id: str) -> list[Summed]:
    """Oldest first."""
    old = sa.select(networks).filter_by(collection_id=collection_id, until=None).join(experts)
    old = old.where(networks.c.adopted.is_not(None), ~experts.c.purged).order_by(experts.c.position)
    counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
    with database.frozen() as connection:
        for row in connection.execute(_summed_examples(collection_id)):
            counts[row.expert_id][row.output] = row.images
        rows = [row for row in connection.execute(old) if row.expert_id in counts]
    return [Summed(row.expert_id, row.artifact, row.adopted, counts[row.expert_id], sum(row.trained)) for row in rows]


def adopt(
    database: Database, lease: Lease, encoding: Encoding, seen: Sequence[Summed], adoptions: Sequence[Adoption]
) -> None:
    """As a version of its own, since it holds the same images as before. `adoptions` come oldest expert first."""
    with database.write() as connection:
        edit = Edit(database, connection, lease.collection)
        require_lease(connection, lease)
        summed = {
            (row.expert_id, row.output): row._mapping
            for row in connection.execute(_summed_examples(edit.collection_id))
        }
        expected = {(expert.expert_id, output): n for expert in seen for output, n in expert.images.items()}
        if edit.encoding.plain != encoding.plain or {key: row["images"] for key, row in summed.items()} != expected:
            raise Outdated
        taken = Counter((adoption.expert_id, adoption.output) for adoption in adoptions)
        edit.end(examples, [summed[key] for key in taken])
        rest = ({**summed[key], "images": summed[key]["images"] - count} for key, count in taken.items())
        edit.add(examples, [row for row in rest if row["images"]])
        edit.add(examples, _examples(edit, encoding, summed, adoptions))
        for expert_id, own in groupby(adoptions, lambda adoption: adoption.expert_id):
            (network,) = edit.rows(networks, networks.c.expert_id == expert_id)
            photos = [adoption.photo for adoption in own if adoption.photo is not None]
            edit.change(networks, [network], adopted=sorted(network["adopted"] + photos))
        edit.record("Recognised images that release 0.1 had learned.")


def _summed_examples(collection_id: str) -> sa.Select[tuple[object]]:
    old = sa.select(networks.c.expert_id).filter_by(collection_id=collection_id, until=None)
    own = examples.c.expert_id.in_(old.where(networks.c.adopted.is_not(None)))
    return sa.select(examples).where(own, examples.c.until.is_(None), examples.c.copy_group.is_(None))


def _examples(
    edit: Edit, encoding: Encoding, summed: Mapping[tuple[str, int], Row], adoptions: Sequence[Adoption]
) -> list[Row]:
    """Of an image that several tasks taught, the latest counts, and each displaces the one before."""
    image_ids = {adoption.image_id for adoption in adoptions}
    groups = copy_groups(edit.connection, image_ids, encoding)
    later = {row["image_id"]: row["task_id"] for row in reversed(edit.examples("image_id", image_ids))}
    rows: list[Row] = []
    for image_id, name, expert_id, output, _, is_correction in reversed(adoptions):
        whole = summed[expert_id, output]
        own = {"image_id": image_id, "name": name, "copy_group": groups[image_id], "images": 1}
        own["output"] = CORRECTION if is_correction else output
        rows.append({**whole, **own, "displaced_by": whole["displaced_by"] or later.get(image_id)})
        later[image_id] = whole["task_id"]
    return rows[::-1]
