import subprocess

import pytest

from pedcc.errors import Misconfigured
from pedcc.queue.broker import QUEUE, Broker
from tests.support.processes import free_port
from tests.support.servers import Redis, program


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its certificate is self-signed, and names 127.0.0.1 but not localhost."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=tests"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with Redis(folder, ["--save", "", *tls]) as redis:
        yield redis.client, {"port": port, "ca": certificate}


@pytest.mark.parametrize(
    ("address", "trusted"),
    [
        ("127.0.0.1:{port}/0", False),
        ("127.0.0.1:{port}/0?ssl_ca_certs={ca}", True),
        ("127.0.0.1:{port}?ssl_ca_certs={ca}&ssl_cert_reqs=CERT_REQUIRED", True),
        ("localhost:{port}/0?ssl_ca_certs={ca}", False),
        ("localhost:{port}/0?ssl_ca_certs={ca}&ssl_check_hostname=false", True),
        ("localhost:{port}/0?ssl_cert_reqs=none", True),
        ("localhost:{port}/0?ssl_cert_reqs=CERT_NONE", True),
    ],
)
def test_the_certificate_and_its_name_are_verified_unless_the_url_opts_out(server, address, trusted, caplog):
    client, parts = server
    client.flushall()
    Broker(f"rediss://{address.format(**parts)}").offer(1)
    assert client.llen(QUEUE) == trusted
    assert ("certificate verify failed" in caplog.text) != trusted


def test_the_systems_authorities_are_trusted(server, monkeypatch):
    client, parts = server
    client.flushall()
    monkeypatch.setenv("SSL_CERT_FILE", str(parts["ca"]))
    Broker(f"rediss://127.0.0.1:{parts['port']}/0").offer(1)
    assert client.llen(QUEUE) == 1


def test_a_mistyped_demand_is_refused():
    with pytest.raises(Misconfigured, match="ssl_cert_reqs"):
        Broker("rediss://127.0.0.1/0?ssl_cert_reqs=yes")
