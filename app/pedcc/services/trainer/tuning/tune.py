"""One attempt at a tuning. It gives way to any other task, and the next attempt goes on from there."""

from dataclasses import replace
from functools import partial

from pedcc.errors import Conflict
from pedcc.ml.encoders.spec import INSPECTION, short_name, spec_from_json, spec_to_json
from pedcc.ml.torch_setup import release_memory
from pedcc.registry.editing import Pin
from pedcc.registry.features import Encoding, gives_patches
from pedcc.registry.leases import Lease
from pedcc.registry.rebuilding import require_kept
from pedcc.registry.tasks import TaskSummary
from pedcc.registry.tuned_encoders import artifact_of, lineage
from pedcc.services.tasks.protocol import Outcome
from pedcc.services.trainer.batch import OnProgress
from pedcc.services.trainer.context import TrainerContext
from pedcc.services.trainer.rebuild import rebuild_on
from pedcc.services.trainer.tuning.attempt import Attempt
from pedcc.services.trainer.tuning.candidate import Candidate, tuned_candidate
from pedcc.services.trainer.tuning.split import split
from pedcc.services.trainer.tuning.verdict import Verdict, judge, too_few
from pedcc.services.versions.snapshots import nothing_taught

_REPLACED = (
    " The encoder that served before had learned a purged image, and is erased. Its untuned form stood in for it."
)


def tune(context: TrainerContext, lease: Lease, on_progress: OnProgress) -> Outcome:
    if (version := context.backend.catalogue.latest(lease.collection)) is None:
        raise nothing_taught(lease.collection)
    attempt = Attempt(context, lease, version, on_progress)
    require_kept(context.backend.database, version.collection_id)
    serving = attempt.described.encoder
    origin, tainted = lineage(context.backend.database, serving) or (serving, False)
    start, rival = (_suited(attempt, pin) for pin in (lease.encoder or origin, origin if tainted else serving))
    verdict = attempt.once("verdict", Verdict, partial(_verdict, attempt, start, rival))

    report, switches = verdict.report, Encoding.of(verdict.winner, None).encoder != attempt.premise.encoding.encoder
    assert report.tuning
    if tainted:
        report.tuning = report.tuning.model_copy(
            update={"published": True, "reversible": False, "summary": report.tuning.summary + _REPLACED}
        )
    summary = TaskSummary(0, sorted(attempt.described.classes), [], verdict.warnings, report.model_dump())
    if not switches:
        return Outcome(summary, premise=attempt.premise)
    name = short_name(spec_from_json(verdict.winner))
    change = (
        f"Tuned the encoder {name}." if artifact_of(verdict.winner) else f"Went back to the untuned encoder {name}."
    )
    outcome = rebuild_on(context, lease, verdict.winner, change, attempt.report)
    return replace(outcome, summary=summary, premise=attempt.premise)


def _suited(attempt: Attempt, encoder: Pin) -> Pin:
    """The collection may have become an inspection collection since this encoder was chosen."""
    if gives_patches(encoder) or not attempt.described.settings.normal:
        return encoder
    return spec_to_json(INSPECTION)


def _verdict(attempt: Attempt, origin: Pin, rival: Pin) -> Verdict:
    start, other = spec_from_json(origin), spec_from_json(rival)
    if not (start and other):
        raise Conflict("The collection no longer has an encoder to tune.")
    found = attempt.materials()
    photos = split(found, other.tuned and other.tuned.held_out_below)
    if not photos.is_enough:
        return too_few(rival)
    candidate = attempt.once("candidate", Candidate, partial(tuned_candidate, attempt, start, photos))
    release_memory()
    # It may come from an earlier attempt, when the collection had more photos and held out a smaller share.
    tuned = spec_from_json(candidate.encoder)
    assert tuned
    assert tuned.tuned
    photos = split(found, min(photos.held_out_below, tuned.tuned.held_out_below))
    return judge(attempt, rival, candidate, photos) if photos.is_enough else too_few(rival)
