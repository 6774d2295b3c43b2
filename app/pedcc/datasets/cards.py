"""Find the names behind numeric labels: in a Hugging Face data set card, or a JSON map such as Kaggle's."""

import json
import re
from collections.abc import Collection, Iterable, Iterator

from pedcc.datasets.sources import Source
from pedcc.datasets.vocabulary import ending_of, is_about_labels
from pedcc.names import clean_label

_NAMES = re.compile(r"class_label:[ \r]*\n +names:[ \r]*\n((?: +(?:- (?!name:)|['\"]?\d+['\"]?:).*\n)+)")
_ENTRY = re.compile(r" +(?:-|['\"]?(\d+)['\"]?:) *(.*?)\r?\n")


def class_names(sources: Iterable[Source], numbers: Collection[str]) -> dict[str, str]:
    """A name for each number, if exactly one list in the upload covers them all."""
    fitting = {
        tuple(names[number] for number in numbers)
        for source in sources
        for file, data in source.texts.items()
        for names in _lists(file, data)
        if all(names.get(number, "").strip() for number in numbers)
    }
    return dict(zip(numbers, map(clean_label, fitting.pop()), strict=True)) if len(fitting) == 1 else {}


def _lists(file: str, data: bytes) -> Iterator[dict[str, str]]:
    if ending_of(file) == "md":
        for block in _NAMES.findall(data.decode(errors="replace")):
            yield {key or str(at): _unquoted(name.strip()) for at, (key, name) in enumerate(_ENTRY.findall(block))}
    elif ending_of(file) == "json" and is_about_labels(file):
        try:
            names = json.loads(data)
        except ValueError, RecursionError:
            return
        if isinstance(names, dict):
            yield {number: name for number, name in names.items() if isinstance(name, str)}


def _unquoted(name: str) -> str:
    if len(name) > 1 and name[0] == name[-1] == "'":
        return name[1:-1].replace("''", "'")
    if len(name) > 1 and name[0] == name[-1] == '"':
        try:
            return str(json.loads(name.replace("\\x", "\\u00")))
        except ValueError:
            return name[1:-1]
    return name
