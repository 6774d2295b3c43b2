"""The papers' baseline: the same networks with a learned softmax layer. It is never served."""

import torch
from torch import Tensor, nn

from benchmarks.offline import encoders
from pedcc.ml.experts.architectures import ARCHITECTURES, PixelBody
from pedcc.ml.gate.statistics import positions
from pedcc.ml.training.classifiers import Classifier, start_small
from pedcc.ml.training.experts import Images
from pedcc.ml.training.fitting import Examples, Fitter
from pedcc.ml.training.networks import as_examples
from pedcc.ml.training.recipes import Recipe


class SoftmaxClassifier(Classifier):
    def __init__(self, recipe: Recipe, classes: int) -> None:
        super().__init__()
        width = ARCHITECTURES[recipe.architecture].width
        hidden = [nn.Linear(width, recipe.dimension), nn.ReLU()] if recipe.dimension else []
        self.body = nn.Sequential(PixelBody(recipe.architecture), *hidden)
        self.output = nn.Linear(recipe.dimension or width, classes)

    def forward(self, inputs: Tensor) -> Tensor:
        features: Tensor = self.body(inputs)
        return features

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.cross_entropy(self.scores(features), targets)

    def scores(self, features: Tensor) -> Tensor:
        logits: Tensor = self.output(features)
        return logits


def examples_of(images: Images) -> Examples:
    return as_examples(images.inputs, positions(images.labels, sorted(set(images.labels))), encoders().device)


def train_softmax(examples: Examples, recipe: Recipe) -> SoftmaxClassifier:
    torch.manual_seed(recipe.seed)
    classifier = SoftmaxClassifier(recipe, int(examples.targets.max()) + 1).to(examples.inputs.device)
    if recipe.initial_scale:
        start_small(classifier, recipe.initial_scale)
    Fitter(recipe).fit(classifier, examples, recipe.schedule)
    return classifier
