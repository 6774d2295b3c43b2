"""The trainer process: takes jobs on standard input, answers on standard output, dies with its parent."""

import gc
import logging
import os
import queue
import signal
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from pedcc import logs
from pedcc.errors import PedccError, Unavailable
from pedcc.ml.encoders.gpus import GpuFailed
from pedcc.registry.leases import LeaseLost, Outdated
from pedcc.schemas.tasks import Progress
from pedcc.services.backend import Backend
from pedcc.services.tasks.protocol import JOB, REPLY, SETTINGS, Outcome, Working
from pedcc.services.versions.snapshots import moving_on
from pedcc.settings import Settings

log = logging.getLogger("pedcc.trainer")

_REPORT_EVERY = 0.1


class _Replies:
    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe = pipe
        self._last = 0.0

    def send(self, reply: Working | Outcome) -> None:
        self._pipe.write(REPLY.dump_json(reply) + b"\n")
        self._pipe.flush()

    def on_progress(self, progress: Progress) -> None:
        if time.monotonic() > self._last + _REPORT_EVERY:
            self._last = time.monotonic()
            self.send(Working(progress))


def main() -> None:
    replies = _Replies(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # whatever a library prints goes to the log, not into the protocol
    _give_way()
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()

    settings = Settings(**SETTINGS.validate_json(inbox.get()))
    logs.configure_logging(settings.log_format)
    gc.disable()  # looking for garbage among what torch imports takes a fifth of the start
    # Imported only now, since torch's threads must inherit the lowered priority.
    from pedcc.ml.torch_setup import limit_threads
    from pedcc.services.trainer.context import TrainerContext
    from pedcc.services.trainer.evaluate import evaluate
    from pedcc.services.trainer.learn import learn, warm_up
    from pedcc.services.trainer.rebuild import rebuild
    from pedcc.services.trainer.tuning.tune import tune

    gc.freeze()
    gc.enable()
    jobs = {"learn": learn, "evaluate": evaluate, "rebuild": rebuild, "tuning": tune}

    @cache
    def shared_context() -> TrainerContext:
        context = TrainerContext(Backend(settings))
        limit_threads(context.encoders.threads)
        return context

    try:
        warm_up(shared_context())
    except PedccError as error:
        log.error("%s", error)  # the first task tries again, and reports it
    while True:
        lease = JOB.validate_json(inbox.get())
        logs.task_id.set(lease.task_id)
        try:
            context, job = shared_context(), jobs["evaluate" if lease.evaluation else lease.kind]
            with moving_on(context.backend.catalogue, lease.collection):
                outcome = job(context, lease, replies.on_progress)
        except Outdated, LeaseLost:
            outcome = Outcome(outdated=True)
        except PedccError as error:
            outcome = Outcome(
                error=str(error), transient=isinstance(error, Unavailable), needs_restart=isinstance(error, GpuFailed)
            )
        except Exception as error:
            log.exception("The trainer failed.")
            cause = "ran out of memory" if isinstance(error, MemoryError) else f"failed: {error!r}"
            outcome = Outcome(error=f"The trainer {cause}.", transient=True, needs_restart=True)
        replies.send(outcome)


def _give_way() -> None:
    """Predictions come first for the CPU, and the trainer goes first when memory runs out."""
    os.nice(10)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # these reach a whole process group; the parent decides


def _listen(inbox: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes when the parent ends, however it ends."""
    for line in os.fdopen(os.dup(0), "rb"):
        inbox.put(line)
    os._exit(0)


if __name__ == "__main__":
    main()
