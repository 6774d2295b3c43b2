import numpy as np
import onnxruntime

from pedcc.ml.encoders.backbones import load_network
from pedcc.ml.encoders.check_images import check_images
from pedcc.ml.encoders.spec import spec_named
from pedcc.ml.encoders.weights import locate_weights
from pedcc.ml.export.graph import Asking, Graph
from pedcc.ml.export.onnx_file import to_onnx
from tests.support.features import clusters, ensemble_of, expert_for


def test_the_greatest_confidence_is_the_answer_also_where_an_expert_overrules_the_gate():
    spec = spec_named("balanced:size=32,depth=1")
    ensemble = ensemble_of([("e", expert_for(clusters(range(12), 5, dimension=768), epochs=1))])
    graph = Graph(load_network(spec, locate_weights(spec, None)), spec, ensemble, None, Asking(False, None))
    session = onnxruntime.InferenceSession(to_onnx(graph, None, {}))
    found = np.array([session.run(["confidence", "score"], {"image": image}) for image in check_images(16, 32)])
    runner_up, greatest = np.sort(found[:, 0])[:, -2:].T
    assert np.isclose(runner_up, greatest, rtol=1e-3).any()  # so the gate was overruled
    assert (runner_up < greatest).all()
    assert found[:, 0].argmax(axis=1).tolist() == found[:, 1].argmax(axis=1).tolist()
