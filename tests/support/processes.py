"""Start and stop real pedcc processes on loopback. The benchmarks use this too."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from pedcc import Client
from tests.support.workers import WORKER, WORKERS

PEDCC = str(Path(sys.executable).with_name("pedcc"))
ADMIN_KEY = "key-for-local-tests"
DEFAULTS = {}  # settings of every process, unless it is given others


def free_port():
    """No two of pytest's workers get the same one, though it may be seconds before a server takes it."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if port // 2 % WORKERS == WORKER:  # Linux hands out odd ports
            return port


def eventually(check, seconds=90):
    """The first true result of `check`. The limit only keeps a broken run from hanging."""
    give_up = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.05)
    return result


def environment(**settings):
    """This process's, less its PEDCC_ settings. Lower-case names are settings, and None leaves one unset."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PEDCC_") or k == "PEDCC_CACHE_DIR"}
    named = {
        name if name.isupper() else f"PEDCC_{name.upper()}": value for name, value in (DEFAULTS | settings).items()
    }
    return inherited | {name: str(value) for name, value in named.items() if value is not None}


class Process:
    def __init__(self, command, log, env=None, **options):
        self._command, self._log, self._env, self._options = [str(part) for part in command], log, env, options
        self.start()

    def start(self):
        with self._log.open("ab") as log:
            self.popen = subprocess.Popen(self._command, stdout=log, stderr=log, env=self._env, **self._options)

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def family(self):
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(self.popen.pid)
            return [parent, *parent.children(recursive=True)]
        return []

    def wait_for(self, check, seconds=600):
        def ready():
            assert self.popen.poll() is None, self.log
            return check()

        eventually(ready, seconds)

    def stop(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.popen.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Service(Process):
    """`pedcc serve`, with an HTTP client that holds the admin key."""

    def __init__(self, folder, command=(PEDCC, "serve"), **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.data_dir, self.port = folder / "data", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"data_dir": self.data_dir, "admin_key": ADMIN_KEY, "XDG_STATE_HOME": folder}
        self.settings |= {
            "tuning": "manual"
        } | settings  # one that started by itself would take the cores from the tests
        self.http = httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {ADMIN_KEY}"}, timeout=900)
        super().__init__([*command, "--port", self.port], folder / "gateway.log", environment(**self.settings))

    def start(self):
        super().start()
        self.wait_for(self._answers)

    def client(self, collection="default"):
        return Client(self.url, ADMIN_KEY, collection=collection)

    def stored(self, folder):
        return sorted(self.data_dir.glob(f"store/*/{folder}/*"))

    def _answers(self):
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success


class Worker(Process):
    def __init__(self, folder, command=(PEDCC, "worker"), **settings):
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(command, folder / "worker.log", environment(**{"data_dir": folder} | settings))
