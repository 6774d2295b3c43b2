"""Release 0.1's own installation. `fixtures/write_installation_1.py` has its history, and says how it was made."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from pedcc.ml.encoders import engines
from tests.support.installation import Installation

_IN_FLOAT = {}


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A folder with `data` and `backup.zip`. Copy them before anything opens them."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parents[1] / "fixtures" / "installation-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="session")
def said(released):
    """What release 0.1 answered: `tasks` by name, the classes and answers of `versions`, and `pages` by path."""
    return json.loads((released / "said.json").read_text())


@pytest.fixture
def upgraded(released, said, tmp_path, monkeypatch):
    """Its features came from int8. It goes on in float, which is another runtime and the same on every CPU."""
    monkeypatch.setattr(engines, "models_for", lambda _: [engines.FLOAT_MODEL])
    shutil.copytree(released / "data", tmp_path / "data")
    with Installation(tmp_path, encoder="fast") as installation:
        installation.context.encoders._loaded = _IN_FLOAT
        installation.backend.tasks.cancel(said["tasks"]["queued"]["id"])
        yield installation
