"""Print a report: the headline, then only what the reader can act on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pedcc.cli.output import count, plain, print_table
from pedcc.errors import some

if TYPE_CHECKING:
    from pedcc.schemas.reports import InspectionReport, Mistake, Report

_SHOWN = 10
_METHODS = {
    "validation": "of the validation folders",
    "leave-one-out": "by leave-one-out on the gate",
    "training": "that it trained on, so expect less on new ones",
    "evaluation": "sent",
}


def print_report(report: Report) -> None:
    if report.accuracy is not None:
        print(f"\nAccuracy: {report.accuracy:.1%} on {count(report.images, 'image')} {_METHODS[report.method]}.")
    if report.mean_recall is not None and f"{report.mean_recall:.1%}" != f"{report.accuracy:.1%}":
        print(f"Mean recall, in which each class counts alike: {report.mean_recall:.1%}.")
    if report.test and report.test.accuracy is not None:
        print(f"On the test folder: {report.test.accuracy:.1%} of {count(report.test.images, 'image')}.")
    if report.unknown:
        print(f"{count(report.unknown, 'image')} flagged as unknown.")
    if report.inspection:
        _inspection(report.inspection)
    if found := report.acceptance:
        print("\nAccepting answers from a confidence:")
        rows = [
            [f"{a.threshold:g}", f"{a.accepted:.1%}", f"{a.error:.1%}", f"{a.error_at_most:.1%}"]
            for a in found.thresholds
            if a.error is not None
        ]
        print_table(["threshold", "accepted", "wrong", "at most"], rows)
        print(found.summary)
    weak = sorted(
        (c for c in report.classes if c.accuracy is not None and c.accuracy < 1), key=lambda c: c.accuracy or 0
    )
    _section(
        "Weakest classes", ["label", "images", "accuracy"], [[c.label, c.images, f"{c.accuracy:.0%}"] for c in weak]
    )
    _section(
        "Confusions", ["label", "answered", "images"], [[c.label, c.answered, c.images] for c in report.confusions]
    )
    _mistakes("Wrong", report.wrong if report.method == "evaluation" else [])
    _mistakes("May be mislabelled", report.look_mislabelled)
    nearest = [[pair.first, pair.second, pair.distance] for pair in report.nearest_old_classes[:3]]
    _section("Closest to earlier classes", ["new", "earlier", "distance"], nearest)
    rounds = [[r.underfitting or "M0", f"{r.accuracy:.1%}", "kept" * r.kept] for r in report.refinement]
    _section("Refinement", ["underfitting set", "validation", ""], rounds)
    if changes := report.changes:
        moved = f"{len(changes.fixed):,} fixed, {len(changes.broken):,} broken"
        print(f"\nVersion {changes.against} scores {changes.accuracy:.1%}. Compared with it: {moved}.")
        _mistakes("Broken", changes.broken)
    if report.need_more_images:
        print(plain(f"These classes would gain from more images: {some(report.need_more_images, _SHOWN)}."))


def _inspection(found: InspectionReport) -> None:
    print(f"\nGood parts rejected: {found.good_rejected:,} of {found.good:,}.")
    if not found.bad:
        return print("No bad part was scored, so it is not known how many would be missed.")
    print(f"Bad parts missed: {found.bad_missed:,} of {found.bad:,}.")
    if found.auroc is not None:
        print(f"AUROC of the anomaly score: {found.auroc:.1%}.")
        rows = [[point.threshold, point.good_rejected, point.bad_missed] for point in found.thresholds]
        _section(
            f"By that score alone, whose threshold is {found.threshold:.3f}",
            ["threshold", "good rejected", "bad missed"],
            rows,
        )


def _mistakes(title: str, mistakes: Sequence[Mistake]) -> None:
    _section(title, ["name", "answered", "confidence"], [[m.name, m.answered, m.confidence] for m in mistakes])


def _section(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        print(f"\n{title}{f' ({_SHOWN} of {len(rows):,}; --json has all)' if len(rows) > _SHOWN else ''}:")
        print_table(header, rows[:_SHOWN])
