"""Whether a task's labels may enter a collection. Asked at upload, and again at the commit."""

from collections.abc import Collection

from pedcc.errors import Invalid, TooLarge, some
from pedcc.schemas.tasks import TaskOptions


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
