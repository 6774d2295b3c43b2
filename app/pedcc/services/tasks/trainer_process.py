"""A warm child process that trains, so that a crash, a hang or the out-of-memory killer takes only it."""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO

from pedcc.registry.leases import STARTING, Lease
from pedcc.schemas.tasks import Progress
from pedcc.services.tasks.protocol import JOB, REPLY, SETTINGS, Outcome
from pedcc.settings import Settings

_POLL = 0.25


class TrainerProcess:
    def __init__(self, settings: Settings, environment: Mapping[str, str]) -> None:
        self._settings = SETTINGS.dump_json(settings.revealed())
        self._stall_seconds = settings.trainer_stall_seconds
        self._environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, **environment}  # as in the gateway
        self._spawn()

    def run(self, lease: Lease, on_tick: Callable[[Progress], None]) -> Outcome:
        """Call `on_tick` several times a second until the job ends. If it raises, the job is stopped."""
        self.keep_warm()
        self._send(JOB.dump_json(lease))
        progress, heard = STARTING, time.monotonic()
        while True:
            try:
                on_tick(progress)
            except BaseException:
                self.close()
                raise
            try:
                line = self._lines.get(timeout=_POLL)
            except queue.Empty:
                if time.monotonic() - heard < self._stall_seconds:
                    continue
                self._restart()
                return Outcome(
                    error=f"The trainer made no progress for {self._stall_seconds:g} seconds.", transient=True
                )
            if not line.endswith(b"\n"):
                cause = _cause_of_death(self._process.wait())
                self._restart()
                return Outcome(error=cause, transient=True)
            reply = REPLY.validate_json(line)
            if isinstance(reply, Outcome):
                if reply.needs_restart:
                    self._restart()
                return reply
            progress, heard = reply.progress, time.monotonic()

    def keep_warm(self) -> None:
        if self._process.poll() is not None:
            self._restart()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._input.close()

    def _restart(self) -> None:
        self.close()
        self._spawn()

    def _spawn(self) -> None:
        command = [sys.executable, "-P", "-m", "pedcc.services.trainer.main"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment)
        assert self._process.stdin
        self._input = self._process.stdin
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=_relay, args=(self._process.stdout, self._lines), daemon=True).start()
        self._send(self._settings)

    def _send(self, message: bytes) -> None:
        with suppress(BrokenPipeError):  # the end of its output reports the death
            self._input.write(message + b"\n")
            self._input.flush()


def _relay(pipe: IO[bytes], lines: queue.SimpleQueue[bytes]) -> None:
    with pipe:
        for line in pipe:
            lines.put(line)
    lines.put(b"")


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return "The trainer was killed, most likely because the machine ran out of memory."
    return f"The trainer crashed ({signal.strsignal(-status) if status < 0 else f'exit status {status}'})."
