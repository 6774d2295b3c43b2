import json
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.pictures import photo, photos, zipped
from tests.support.processes import ADMIN_KEY, PEDCC, Service, Worker, environment, eventually
from tests.support.servers import Redis, program

ROOT = Path(__file__).parents[2]
SECRETS = {"PEDCC_ADMIN_KEY": ADMIN_KEY, "POSTGRES_PASSWORD": "for-postgres", "REDIS_PASSWORD": "for-redis"}


def config(secrets):
    command = [program("docker-compose"), "--env-file", "/dev/null", "--profile", "gpu", "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=environment(**secrets), capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    return json.loads(config(SECRETS).stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    run = config(SECRETS | {missing: ""})
    assert run.returncode
    assert missing in run.stderr


def test_only_the_gateway_is_published_and_only_on_loopback(services):
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert published == [("gateway", "127.0.0.1")]


def test_encoders_outlast_a_container(services):
    image = dict(re.findall(r"(PEDCC_CACHE_DIR|HF_HOME)=(\S+)", (ROOT / "Dockerfile").read_text()))
    for name in ("gateway", "worker", "gpu-worker"):
        kept = [volume["target"] for volume in services[name]["volumes"] if volume["type"] == "volume"]
        assert image["PEDCC_CACHE_DIR"] in kept
    assert Path(image["HF_HOME"]).is_relative_to(image["PEDCC_CACHE_DIR"])


def test_its_commands_settings_and_health_checks_work_without_containers(services, postgres, tmp_path):
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(tmp_path, services["redis"]["command"][1:]))
        database = postgres.new_database().partition("@")[2]
        places = {
            "postgres:5432/pedcc": database,
            "redis:6379": f"127.0.0.1:{redis.port}",
            "/store": f"{tmp_path}/store",
        }

        def native(name):
            settings = services[name]["environment"].items()
            return {key: re.sub("|".join(places), lambda found: places[found[0]], value) for key, value in settings}

        def command(name):
            return [{"pedcc": PEDCC, "0.0.0.0": "127.0.0.1"}.get(word, word) for word in services[name]["command"]]

        def healthy(*check):
            return subprocess.run(check, env=environment(data_dir=tmp_path / "worker")).returncode == 0

        worker_check = "sh", "-c", services["worker"]["healthcheck"]["test"][1].replace("$$", "$")
        assert not healthy(*worker_check)
        worker = stack.enter_context(Worker(tmp_path / "worker", command("worker"), **native("worker")))
        gateway = stack.enter_context(Service(tmp_path / "gateway", command("gateway"), **native("gateway")))
        task = gateway.client().learn(zipped(photos("disc", "grid")))
        assert gateway.client().predict(photo("grid", 50)).label == "grid"
        gateway_check = json.loads(re.search(r'CMD (\["python".*)', (ROOT / "Dockerfile").read_text())[1])
        assert healthy(Path(PEDCC).with_name("python"), "-c", gateway_check[2].replace("8000", str(gateway.port)))
        assert eventually(lambda: healthy(*worker_check))
        for process in (worker, gateway):
            assert task.id in [json.loads(line).get("task_id") for line in process.log.splitlines()]
            assert not [secret for secret in SECRETS.values() if secret in process.log]
