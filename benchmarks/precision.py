"""Whether a collection that was taught in float, as on a GPU, answers as well in int8."""

from collections.abc import Sequence

import numpy as np

from benchmarks import datasets, offline, protocol
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from pedcc.arrays import Floats
from pedcc.ml.encoders.cpu_encoder import CpuEncoder
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.engines import FLOAT_MODEL, engines_for, models_for
from pedcc.ml.encoders.spec import BALANCED
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.scorer import Scorer
from pedcc.ml.training.experts import Images
from pedcc.parallel import each_file


def features(model: str, items: Sequence[Item]) -> Floats:
    encoders = offline.encoders()
    encoder = CpuEncoder(engines_for(encoders.compiled(BALANCED) / model)[-1], BALANCED, encoders.threads, None)
    found = each_file(
        lambda item: every_view(encoder, offline.pixels_of(item, encoder.size)), items, encoder.concurrency
    )
    return np.array(list(found))


def main() -> None:
    parser = protocol.arguments(__doc__)
    parser.set_defaults(sets=["grocery"])
    describe_machine()
    heading("Taught in float", "set", "asked in", *protocol.SCORES, "unknown, in percent")
    for name, train, test in protocol.chosen_sets(parser.parse_args()):
        tasks = (Images([i.label for i in part], features(FLOAT_MODEL, part)) for part in datasets.in_tasks(train, 5))
        scorer = Scorer(Ensemble(offline.with_heads(tasks), BALANCED.tolerance))
        for model in models_for(BALANCED):
            answers = [scorer.answer(own) for own in features(model, test)]
            scores = protocol.scores([answer.top[0].label for answer in answers], test)
            row(name, model, *scores, 100 * np.mean([answer.unknown for answer in answers]))


if __name__ == "__main__":
    main()
