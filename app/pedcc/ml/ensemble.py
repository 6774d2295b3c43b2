"""Fan an image out over independent experts: score(k) = cosine(k) + w · log p(k)."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pedcc.errors import Invalid, some
from pedcc.ml.arrays import Floats, Integers
from pedcc.ml.expert import Expert
from pedcc.ml.gate import Gate
from pedcc.ml.head import Head
from pedcc.ml.statistics import Statistics, pool, positions

GATE_WEIGHT = 1 / 25  # w for `head` experts; accuracy is level from 1/15 to 1/40


@dataclass(frozen=True)
class Match:
    label: str
    cosine: float
    score: float
    expert_id: str


@dataclass(frozen=True)
class Member:
    head: Head
    labels: tuple[str, ...]


class Ensemble:
    """An immutable set of at least one expert. Their order makes no difference."""

    def __init__(self, experts: Iterable[tuple[str, Expert]], base: "Ensemble | None" = None) -> None:
        """Join (id, expert) pairs, and the experts of `base`, whose sums are reused."""
        members = dict(base.members) if base else {}

        def sums() -> Iterator[Statistics]:
            # One scatter matrix at a time: a thousand of them would fill gigabytes.
            if base:
                yield base.statistics
            for expert_id, expert in experts:
                members[expert_id] = Member(expert.head, expert.statistics.labels)
                yield expert.statistics

        self.statistics: Statistics = pool(sums())
        self.members: Mapping[str, Member] = members
        self.labels = self.statistics.labels
        self._gate = Gate(self.statistics)
        self._known = frozenset(self.labels)
        self._ids = sorted(members)
        # The class of every output, expert after expert, and where each expert's outputs start.
        self._outputs = positions((label for i in self._ids for label in members[i].labels), self.labels)
        self._starts = np.cumsum([0, *(len(members[i].labels) for i in self._ids)])

    def subset(self, labels: Collection[str]) -> Integers:
        """The `among` of `rank` that lets only these classes compete."""
        if missing := [label for label in labels if label not in self._known]:
            raise Invalid(f"These classes have not been taught: {some(missing)}.")
        return np.unique(positions(labels, self.labels))

    def rank(
        self, features: Floats, *, top_k: int = 1, weight: float = GATE_WEIGHT, among: Integers | None = None
    ) -> list[Match]:
        """The best classes for one image's features [D], best first.

        `weight=0` is the first paper's Algorithm 2, and `among` its Algorithm 1. A cosine is at
        most 1, so an expert that would miss the top k even with that is skipped. The answer is
        the same as if every expert had run.
        """
        allowed = slice(None) if among is None else among
        gating = np.full(len(self.labels), -np.inf)
        gating[allowed] = weight * self._gate.log_posterior(features, allowed) if weight else 0
        output_gating = gating[self._outputs]
        bounds = 1 + np.maximum.reduceat(output_gating, self._starts[:-1])

        best: list[Match] = []
        for member in np.argsort(-bounds, kind="stable"):
            if bounds[member] == -np.inf or (len(best) == top_k and bounds[member] < best[-1].score):
                break
            outputs = slice(self._starts[member], self._starts[member + 1])
            best = _leaders(best + self._run(self._ids[member], features, output_gating[outputs], top_k), top_k)
        return best

    def _run(self, expert_id: str, features: Floats, gating: Floats, top_k: int) -> list[Match]:
        member = self.members[expert_id]
        cosines = member.head.cosines(features)
        scores = cosines + gating
        return [
            Match(member.labels[output], float(cosines[output]), float(scores[output]), expert_id)
            for output in np.argsort(-scores, kind="stable")[:top_k]
            if scores[output] > -np.inf
        ]


def _leaders(matches: list[Match], top_k: int) -> list[Match]:
    """Each label's best match, best first. Ties go by name, so never by the order of the tasks."""
    leaders: dict[str, Match] = {}
    for match in sorted(matches, key=lambda match: (-match.score, match.label, match.expert_id)):
        leaders.setdefault(match.label, match)
    return list(leaders.values())[:top_k]
