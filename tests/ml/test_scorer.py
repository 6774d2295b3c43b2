import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pedcc.errors import Invalid
from pedcc.ml import scorer
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.expert import Expert
from pedcc.ml.experts.networks import cosines
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.gate.posterior import log_softmax
from pedcc.ml.scorer import Scorer
from pedcc.ml.training.experts import Images
from tests.support.experts import in_format_1
from tests.support.features import clusters, ensemble_of, expert_for

TASKS = [[0, 1, 2], [3], [4, 5], [6, 7, 8], [2, 9]]  # class 2 is in two of them
QUESTIONS = clusters(range(12), 4, seed=99, noise=0.25)


@pytest.fixture(scope="module")
def experts():
    trained = [expert_for(clusters(task, 12, seed)) for seed, task in enumerate(TASKS)]
    return [(f"expert {number}", Expert.from_bytes(in_format_1(expert))) for number, expert in enumerate(trained)]


def running_every_expert(experts, features, gated, classes):
    ensemble = ensemble_of(experts)
    allowed = [k for k, label in enumerate(ensemble.labels) if not classes or label in classes]
    log_p = log_softmax(-0.5 * ensemble.gate.read(features[WHOLE]).distances[allowed])
    gating = {ensemble.labels[k]: ensemble.weight * value * gated for k, value in zip(allowed, log_p, strict=True)}
    scores = {}
    for _, expert in experts:
        for label, cosine in zip(expert.outputs, cosines(expert.network, features[None, WHOLE])[0], strict=True):
            if label in gating:
                scores[label] = max(scores.get(label, -np.inf), float(cosine) + gating[label])
    return sorted(scores.items(), key=lambda item: -item[1])


@given(st.integers(0, 47), st.integers(1, 12), st.booleans(), st.sets(st.integers(0, 9)))
def test_skipping_gives_what_running_every_expert_gives(experts, row, top_k, gated, subset):
    classes, features = [f"class {k:02}" for k in subset], QUESTIONS.features[row]
    ensemble = ensemble_of(experts, tolerance=None)
    top = Scorer(ensemble, top_k=top_k, gated=gated, classes=classes).answer(features).top
    expected = running_every_expert(experts, features, gated, classes)[:top_k]
    assert [match.label for match in top] == [label for label, _ in expected]
    assert [match.score for match in top] == pytest.approx([score for _, score in expected])


def test_experts_that_cannot_win_do_not_run(experts, monkeypatch):
    runs = []
    monkeypatch.setattr(scorer, "cosines", lambda *given: runs.append(1) or cosines(*given))
    asking = Scorer(ensemble_of(experts))
    for features in clusters(range(10), 5, seed=7).features:
        asking.answer(features)
    assert 50 <= len(runs) < 100  # of 250


@given(st.permutations(range(len(TASKS))))
def test_the_order_of_tasks_changes_no_answer(experts, order):
    grown = None
    for position in order:
        grown = Pooled.of([experts[position]], grown)
    one, other = Scorer(ensemble_of(experts)), Scorer(Ensemble(grown))
    for features in QUESTIONS.features[::4]:
        first, second = one.answer(features), other.answer(features)
        assert (first.top[0].label, first.top[0].expert_id) == (second.top[0].label, second.top[0].expert_id)
        assert first.top[0].confidence == pytest.approx(second.top[0].confidence, abs=1e-4)
        assert first.unknown == second.unknown


def test_confidences_sum_to_one_favour_the_winner_and_ignore_top_k(experts):
    ensemble = ensemble_of(experts)
    for features in QUESTIONS.features:
        top = Scorer(ensemble, top_k=10).answer(features).top
        assert sum(match.confidence for match in top) == pytest.approx(1)
        assert top[0].confidence == max(match.confidence for match in top)
        assert top[0] == Scorer(ensemble).answer(features).top[0]


def test_a_class_that_was_never_taught_cannot_be_asked_for(experts):
    with pytest.raises(Invalid, match="'kiwi'"):
        Scorer(ensemble_of(experts), classes=["class 00", "kiwi"])


@pytest.mark.parametrize("copies", [1, 6])
@pytest.mark.parametrize("tasks", [[[0]], [[0], [1], [2]], [[0, 1, 2], [3]]])
def test_classes_of_one_image_or_of_identical_ones_answer_with_the_nearest(tasks, copies):
    ensemble = ensemble_of((str(task), expert_for(clusters(task, copies, noise=0))) for task in tasks)
    questions = clusters([k for task in tasks for k in task], 5, noise=0.08)
    answers = [Scorer(ensemble).answer(features) for features in questions.features]
    assert [answer.top[0].label for answer in answers] == questions.labels
    assert all(np.isfinite([a.top[0].score, a.top[0].confidence, a.familiarity]).all() for a in answers)


def test_two_classes_of_the_same_image_tie_without_failing():
    same = np.ones((4, 2, 8), dtype=np.float32)
    top = Scorer(ensemble_of([("e", expert_for(Images(list("aabb"), same)))]), top_k=2).answer(same[0]).top
    assert sorted(match.label for match in top) == ["a", "b"]
    assert np.isfinite([match.score for match in top]).all()


def correction(label, features):
    return expert_for(Images([label], features[None]), corrected=[label])


def test_a_corrected_photo_gets_its_latest_label_and_is_not_unknown(experts):
    stranger = clusters([30], 1, dimension=24).features[0] * 3
    first, second = (("fix " + label, correction(label, stranger)) for label in ("class 04", "class 07"))
    assert first[1].network is None
    for fixes, label in (([first], "class 04"), ([first, second], "class 07"), ([second, first], "class 04")):
        answer = Scorer(ensemble_of(experts + fixes)).answer(stranger)
        assert (answer.top[0].label, answer.unknown) == (label, False)


def test_a_class_that_lives_on_only_in_a_correction_can_still_win(experts):
    features = clusters([3], 1, seed=5).features[0]
    rest = [pair for pair in experts if pair[0] != "expert 1"]
    best = Scorer(ensemble_of([*rest, ("fix", correction("class 03", features))])).answer(features).top[0]
    assert (best.label, best.expert_id) == ("class 03", "fix")
