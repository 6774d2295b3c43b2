"""The registry and the store that every process of an installation shares."""

from pathlib import Path

from pedcc.errors import Misconfigured
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.tuned_files import TunedFiles
from pedcc.registry.catalogue import Catalogue
from pedcc.registry.database import Database
from pedcc.registry.keys import Keys
from pedcc.registry.leases import Leases
from pedcc.registry.migrate import migrate
from pedcc.registry.records import Records
from pedcc.registry.reviews import Reviews
from pedcc.registry.tasks import Tasks
from pedcc.settings import Settings
from pedcc.storage.files import load_artifact
from pedcc.storage.opening import open_store


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.scratch = _scratch_folder(settings)
        self.database = Database(settings.registry_url)
        self.store = open_store(settings.store_url, migrate(self.database), self.scratch)
        self.tasks = Tasks(self.database)
        self.leases = Leases(self.database, seconds=settings.lease_seconds, max_attempts=settings.max_attempts)
        self.catalogue = Catalogue(self.database)
        self.records = Records(self.database)
        self.reviews = Reviews(self.database, settings.max_reviews, settings.review_seconds)
        self.keys = Keys(self.database)
        self.tuned_files = TunedFiles(settings.data_dir / "tuned", self.artifact)

    def artifact(self, key: str) -> bytes:
        return load_artifact(self.store, key)


def _scratch_folder(settings: Settings) -> Path:
    """For files that have no name and vanish with their process. Not /tmp, which may be memory."""
    folder = settings.data_dir / "scratch"
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise Misconfigured(f"The data folder {settings.data_dir} cannot be used: {error.strerror}.") from error
    return folder


def encoders_for(settings: Settings, tuned: TunedFiles | None = None, *, bulk: bool = False) -> Encoders:
    return Encoders(
        settings.cache_dir,
        settings.encoder,
        folder=settings.encoder_dir,
        device=settings.device,
        threads=settings.threads,
        bulk=bulk,
        tuned=tuned,
    )
