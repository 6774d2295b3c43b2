"""Whether a task may enter a collection. Asked at upload, and again when the answer may have changed."""

from collections.abc import Collection, Mapping

from pedcc.datasets.pack import Manifest, Sample
from pedcc.errors import Invalid, TooLarge, Unavailable, some
from pedcc.ml.training.recipes import Recipe, recipe_for
from pedcc.registry.planning import Lesson, Sent
from pedcc.registry.records import image_id
from pedcc.schemas.tasks import TaskOptions
from pedcc.services.backend import Backend


def admit_labels(labels: Collection[str], known: Collection[str], options: TaskOptions, max_classes: int) -> list[str]:
    """Return warnings, or raise."""
    new = sorted(set(labels).difference(known))
    if new and not options.new_classes:
        raise Invalid(f"new_classes is false, and these labels do not exist yet: {some(new)}.")
    if new and len(known) + len(new) > max_classes:
        raise TooLarge(
            f"The collection would have {len(known) + len(new):,} classes; "
            f"the limit is {max_classes:,} (PEDCC_MAX_CLASSES)."
        )
    spellings = {label.casefold(): label for label in known}
    return [
        f"The new label {label!r} differs from {other!r} only by case. They are separate classes."
        for label in new
        if (other := spellings.setdefault(label.casefold(), label)) != label
    ]


def choose_recipe(options: TaskOptions, has_encoder: bool, labels: Collection[str]) -> Recipe:
    asked = options.for_training()
    recipe = recipe_for(**asked if has_encoder or options.preset else {"architecture": "cnn"} | asked)
    if (options.special_epochs or options.global_epochs) and not recipe.refine:
        raise Invalid("special_epochs and global_epochs belong to refinement. Set refine to true as well.")
    if not has_encoder and recipe.architecture == "head":
        raise Invalid("A head learns from an encoder's features, and this collection has none. Use architecture cnn.")
    if not has_encoder and len(labels) == 1:
        raise Invalid("With no encoder a task needs at least two classes: an expert of one would claim every image.")
    return recipe


def lesson_of(collection: str, manifest: Manifest, digests: Mapping[Sample, str], options: TaskOptions) -> Lesson:
    """Of the training images that have not been skipped since."""
    training = (sample for sample in manifest.samples if sample.split == "train" and sample in digests)
    sent = [Sent(image_id(collection, digests[sample]), sample.name, sample.label) for sample in training]
    return Lesson(sent, options, manifest.roots, [skip.name for skip in manifest.skipped] if options.sync else [])


def check_room(backend: Backend) -> None:
    limit = backend.settings.max_queued_tasks
    if backend.tasks.counts().get("queued", 0) >= limit:
        raise Unavailable(f"{limit:,} tasks are already waiting (PEDCC_MAX_QUEUED_TASKS).")
