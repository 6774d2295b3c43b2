"""Which images came from the folders that were sent again, and are no longer in them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from pedcc.registry.editing import Row


def top_folders(names: Iterable[str]) -> set[str]:
    return {name.partition("/")[0] + "/" for name in names if "/" in name}


def missing_from(
    held: Sequence[Row], sent: Mapping[str, str], roots: Collection[str], skipped: Collection[str]
) -> list[Row]:
    """`sent` has the names by image id. A folder is known by its name, or else by most of its files."""
    same_name, spared = tuple(top_folders(sent.values())), set(skipped)
    former = {
        (row["expert_id"], folder)
        for row in held
        if row["image_id"] in sent
        for folder in _former_names(row["name"], sent[row["image_id"]], roots)
    }

    def former_folders(row: Row) -> set[tuple[str, str]]:
        ends = [0, *(at + 1 for at, letter in enumerate(row["name"]) if letter == "/")]
        return former.intersection((row["expert_id"], row["name"][:end]) for end in ends)

    votes: Counter[tuple[str, str]] = Counter()
    for row in held:
        for folder in former_folders(row):
            votes[folder] += 1 if row["image_id"] in sent else -1
    return [
        row
        for row in held
        if row["image_id"] not in sent
        and row["name"] not in spared
        and (row["name"].startswith(same_name) or any(votes[folder] >= 0 for folder in former_folders(row)))
    ]


def _former_names(then: str, now: str, roots: Collection[str]) -> Iterator[str]:
    """What the root that holds a file was called when that file was taught."""
    for root in roots:
        inside = now.removeprefix(root)
        if now.startswith(root) and f"/{then}".endswith(f"/{inside}"):
            yield then.removesuffix(inside)
