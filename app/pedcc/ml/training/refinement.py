"""Between-class refinement, from the second paper: train on the closest classes, then on all again."""

import copy
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pedcc.ml.training.classifiers import Classifier
from pedcc.ml.training.distances import closest_pairs
from pedcc.ml.training.fitting import Examples, Fitter
from pedcc.ml.training.recipes import Recipe, Schedule


@dataclass(frozen=True)
class RefinementRound:
    """Round 0 is M0, the basic training."""

    underfitting: tuple[int, ...]
    accuracy: float
    kept: bool = False


def refine[Model: Classifier](
    basic: Model, training: Examples, validation: Examples, fitter: Fitter
) -> tuple[Model, list[RefinementRound]]:
    """Return the model of the best round, which is `basic` itself unless a round beat it."""
    recipe = fitter.recipe
    features, targets = basic.deep_features(validation.inputs).cpu().numpy(), validation.targets.cpu().numpy()
    rounds = [RefinementRound((), accuracy(basic, validation))]
    best, best_round = basic, 0
    for first, second, _ in closest_pairs(features, targets, count=2 * recipe.most_rounds**2):
        underfitting = tuple(dict.fromkeys((*rounds[-1].underfitting, first, second)))
        if underfitting == rounds[-1].underfitting:
            continue
        model, number = copy.deepcopy(basic), len(rounds)
        chosen = torch.isin(training.targets, training.targets.new_tensor(underfitting))
        special, overall = phase_schedules(recipe)
        fitter.fit(model, training.where(chosen), special, f"special training {number}")
        fitter.fit(model, training, overall, f"global training {number}")
        rounds.append(RefinementRound(underfitting, accuracy(model, validation)))
        if rounds[-1].accuracy > rounds[best_round].accuracy:
            best, best_round = model, number
        if rounds[-1].accuracy < rounds[-2].accuracy or number == recipe.most_rounds:
            break
    rounds[best_round] = replace(rounds[best_round], kept=True)
    return best, rounds


def phase_schedules(recipe: Recipe) -> tuple[Schedule, Schedule]:
    """For special and for global training. The rate starts afresh in each."""
    basic = recipe.schedule
    half = replace(basic, epochs=max(basic.epochs // 2, 1), least_steps=basic.least_steps // 2)
    return half.lasting(recipe.special_epochs), basic.lasting(recipe.global_epochs)


def accuracy(classifier: Classifier, examples: Examples) -> float:
    return int((classifier.answers(examples.inputs) == examples.targets).sum()) / len(examples.targets)


def a_fifth(targets: Tensor, seed: int) -> Tensor:
    """A mask [N] of a random fifth of each class, rounded down."""
    shuffled = torch.randperm(len(targets), generator=torch.Generator().manual_seed(seed))
    ordered, by_class = targets[shuffled].sort(stable=True)
    held = torch.zeros(len(targets), dtype=torch.bool)
    held[shuffled[by_class]] = (torch.arange(len(targets)) - torch.searchsorted(ordered, ordered)) % 5 == 4
    return held
