"""Wake Celery workers through Redis."""

import logging
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery
from kombu.exceptions import ChannelError

from pedcc.errors import Misconfigured

log = logging.getLogger(__name__)

QUEUE = "pedcc"
WAKE = "pedcc.run_next_task"


def celery_app(broker_url: str) -> Celery:
    if not broker_url.startswith(("redis://", "rediss://")):
        raise Misconfigured("PEDCC_BROKER_URL must start with redis:// or rediss://.")
    app = Celery("pedcc", broker=_verifying(broker_url), set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        # Acknowledged late, a training that outlasts Redis's visibility timeout is delivered again.
        task_acks_late=False,
        # A busy worker must leave the next message for a free one.
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # Without timeouts, a call to a frozen Redis never returns.
        broker_transport_options={"socket_timeout": 3, "socket_connect_timeout": 3},
    )
    return app


def _verifying(url: str) -> str:
    """kombu accepts any certificate unless the URL says otherwise. Here it is the other way round."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    query = {"ssl_cert_reqs": "required"} | dict(parse_qsl(parts.query))
    demand = query["ssl_cert_reqs"].lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise Misconfigured("In PEDCC_BROKER_URL, ssl_cert_reqs must be required, optional or none.")
    query = {"ssl_check_hostname": str(demand != "none")} | query | {"ssl_cert_reqs": demand}
    return parts._replace(query=urlencode(query)).geturl()


class Broker:
    def __init__(self, url: str) -> None:
        self.app = celery_app(url)

    def offer(self, tasks: int) -> None:
        """Top the queue up to one message a waiting task, so that it cannot grow while workers are away."""
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                try:
                    waiting = connection.default_channel.queue_declare(QUEUE, passive=True).message_count
                except ChannelError:  # Redis has no key for an empty list
                    waiting = 0
                for _ in range(tasks - waiting):
                    self.app.send_task(WAKE, connection=connection, retry=False)
        except Exception as error:  # kombu and redis each raise their own
            log.warning("The broker failed, so waiting tasks will be sent again: %s", error)
