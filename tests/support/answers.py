"""What many tests ask of the service's answers."""

import pytest

from tests.support.pictures import KINDS, photo


def refused(response, status, *causes):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    for cause in causes:
        assert cause in response.json()["detail"]


def answers(recogniser):
    """Everything that a client or a Recogniser says about one photo of each kind, but for the version."""
    return [recogniser.predict(photo(kind, 50), top_k=3).model_dump(exclude={"id", "version"}) for kind in KINDS]


def roughly(value):
    """Equal to `value` but for its floats' last digits, which change with the CPU and the number of threads."""
    if isinstance(value, dict):
        return {name: roughly(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [roughly(inner) for inner in value]
    return pytest.approx(value, rel=1e-4, abs=1e-4) if isinstance(value, float) else value


def counts(client):
    return {entry.label: entry.images for entry in client.classes()}
