"""Run a Celery worker until it is told to stop."""

import logging
import os
import queue
import socket
from contextlib import ExitStack
from functools import partial

from celery import Celery, signals

from pedcc import locations, logs
from pedcc.errors import Misconfigured
from pedcc.queue.broker import WAKE, Broker
from pedcc.services.admin.cleanup import start_cleaning
from pedcc.services.backend import Backend, encoders_for
from pedcc.services.erasing import erase_local_copies
from pedcc.services.periodic import PeriodicJob
from pedcc.services.tasks.dispatcher import Dispatcher
from pedcc.services.tasks.runner import Runner
from pedcc.settings import Settings
from pedcc_workers.devices import trainer_environments

log = logging.getLogger(__name__)


def work(settings: Settings) -> None:
    if not (settings.broker_url and settings.database_url):
        raise Misconfigured(
            "A worker needs PEDCC_BROKER_URL and PEDCC_DATABASE_URL, the same as the gateway's. "
            "Without a broker, `pedcc serve` trains by itself."
        )
    logs.configure_logging(settings.log_format)
    broker, backend = Broker(settings.broker_url.get_secret_value()), Backend(settings)
    encoders_for(settings).prepare()
    name = f"{socket.gethostname()}:{os.getpid()}"
    with ExitStack() as stack:
        runners = [Runner(backend, name, environment) for environment in trainer_environments(settings.device)]
        for runner in runners:
            stack.callback(runner.close)
        pulse = settings.data_dir / locations.WORKER_PULSE
        stack.callback(Dispatcher(backend.leases, broker.offer, settings.sweep_seconds, pulse.touch).stop)
        stack.callback(start_cleaning(backend).stop, patience=1)
        erasing = PeriodicJob("erasing of encoders", partial(erase_local_copies, backend), settings.sweep_seconds)
        stack.callback(erasing.stop, patience=1)
        _run_celery(broker.app, runners)


def _run_celery(app: Celery, runners: list[Runner]) -> None:
    idle: queue.SimpleQueue[Runner] = queue.SimpleQueue()
    for runner in runners:
        idle.put(runner)

    def run_next_task() -> None:
        runner = idle.get()
        try:
            runner.run_next()
        finally:
            idle.put(runner)

    def wind_down(**_: object) -> None:
        for runner in runners:
            runner.wind_down()

    app.task(run_next_task, name=WAKE, shared=False)
    signals.worker_shutting_down.connect(wind_down, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # with a receiver, Celery leaves logging alone
    signals.worker_ready.connect(lambda **_: log.info("Ready, with %d trainer(s).", len(runners)), weak=False)
    # Threads, since a prefork child may neither start a trainer nor use CUDA.
    worker = app.Worker(
        pool="threads",
        concurrency=len(runners),
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    worker.start()
