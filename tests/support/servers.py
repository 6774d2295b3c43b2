"""PostgreSQL, PgBouncer, Redis and an S3 server, each started on loopback for the tests."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import redis

from tests.support.processes import Process, eventually, free_port


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian), "/usr/sbin"]))
    return found or pytest.skip(f"{name} is not installed")


def _listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


class Postgres(Process):
    def __init__(self):
        initdb, postgres = program("initdb"), program("postgres")
        self._folder, self.port = Path(tempfile.mkdtemp(prefix="pedcc-postgres-")), free_port()
        user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}  # it refuses to run as root
        if user:
            shutil.chown(self._folder, "nobody")
        data = self._folder / "data"
        create = [initdb, "-D", data, "-U", "pedcc", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(create, check=True, capture_output=True, **user)
        command = [postgres, "-D", data, "-p", self.port, "-h", "127.0.0.1", "-k", self._folder, "-F"]
        super().__init__(command, self._folder / "log", **user)

    def start(self):
        super().start()
        self.wait_for(lambda: self._execute("SELECT 1"))

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        assert self._execute(f"CREATE DATABASE {name}")
        return f"postgresql://pedcc@127.0.0.1:{self.port}/{name}"

    def stop(self):
        self.popen.send_signal(signal.SIGQUIT)  # no clean shutdown: the next start recovers, as after a crash
        self.popen.wait()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def _execute(self, statement):
        url = f"postgresql://pedcc@127.0.0.1:{self.port}/postgres"
        with suppress(psycopg.OperationalError), psycopg.connect(url, autocommit=True) as connection:
            return connection.execute(statement)


class PgBouncer(Process):
    """In transaction mode, handing out its sessions in turn."""

    def __init__(self, postgres, folder, sessions=3):
        self.port, self._server = free_port(), postgres.port
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=pedcc\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            f"pool_mode = transaction\ndefault_pool_size = {sessions}\nserver_round_robin = 1\n"
        )
        user = ["--user", "nobody"] if os.geteuid() == 0 else []  # it refuses to run as root
        super().__init__([program("pgbouncer"), *user, folder / "pgbouncer.ini"], folder / "pgbouncer.log")
        self.wait_for(lambda: _listening(self.port))

    def before(self, url):
        return url.replace(f":{self._server}/", f":{self.port}/")


class Redis(Process):
    def __init__(self, folder, options=("--save", "")):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis(port=self.port, host="127.0.0.1")
        command = [program("redis-server"), *options, "--port", self.port, "--bind", "127.0.0.1", "--dir", folder]
        super().__init__(command, folder / "redis.log")

    def start(self):
        super().start()
        self.wait_for(lambda: _listening(self.port))


class S3(Process):
    """SeaweedFS."""

    def __init__(self, folder):
        weed, secret = program("weed"), uuid.uuid4().hex
        identity = {"name": "tests", "credentials": [{"accessKey": "tests", "secretKey": secret}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        self.port, self._filer = ports["s3.port"], f"http://127.0.0.1:{ports['filer.port']}"
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_REGION": "us-east-1",
        }
        command = [weed, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        command += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024"]
        command += [f"-s3.config={folder / 's3.json'}", *(f"-{name}={port}" for name, port in ports.items())]
        super().__init__(command, folder / "s3.log", cwd=folder)
        self.wait_for(lambda: _listening(self.port))
        eventually(lambda: httpx.put(f"{self._filer}/buckets/pedcc/first", content=b"1", timeout=60).is_success)

    def new_prefix(self):
        return f"s3://pedcc/{uuid.uuid4().hex}"
