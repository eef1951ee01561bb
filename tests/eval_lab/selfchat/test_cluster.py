"""Real Ray, always in processes of its own and on loopback."""

import ipaddress
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml

from eval_lab.selfchat.cluster import local_environment
from eval_lab.selfchat.folder import Run
from tests.eval_lab.selfchat.runs import BOTS, ROOT, settings
from tests.servers import BIN

DIRECTED = f"{BOTS}:Directed"
TWO_NODES = """
from ray.cluster_utils import Cluster
cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
cluster.add_node()
print(cluster.address, flush=True)
input()
"""


@pytest.fixture
def stage(tmp_path, monkeypatch):
    systems = {name: {"model": DIRECTED, "options": {"part": name}} for name in ("a", "b")}
    config = settings(sessions=2, simulator={"model": DIRECTED}, systems=systems)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    monkeypatch.setenv("STAGE", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with tempfile.TemporaryDirectory() as short:  # Ray's socket paths must be short
        monkeypatch.setenv("RAY_TMPDIR", short)
        yield tmp_path


@contextmanager
def started(*command, **options):
    """Ends the process and all that it has started."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        family = psutil.Process(process.pid)
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                kill([*family.children(recursive=True), family])


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def selfchat(stage, *flags, **options):
    command = [BIN / "lemon-lab", "selfchat", stage / "config.yaml", "--out", stage / "run"]
    return started(*command, *flags, **options)


def wait_until(condition, process):
    for _ in range(3_000):
        if condition():
            return
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)
    pytest.fail("the process hangs")


def loads(stage):
    log = stage / "loads"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def episodes(stage):
    files = sorted((stage / "run/episodes").glob("*/*.json"))
    return {f"{path.parent.name}/{path.stem}": path.stat().st_mtime_ns for path in files}


def addresses(processes):
    sockets = [s for process in processes for s in process.net_connections("inet")]
    found = {ipaddress.ip_address(end.ip) for s in sockets for end in (s.laddr, s.raddr) if end}
    return {getattr(address, "ipv4_mapped", None) or address for address in found}


def test_a_run_survives_a_killed_driver_a_failing_model_and_a_killed_worker(stage):
    (stage / "wait-b").touch()
    with selfchat(stage, "--workers", "1") as driver:
        wait_until(lambda: episodes(stage), driver)
        cluster = psutil.Process(driver.pid).children(recursive=True)
        assert {address.is_loopback for address in addresses(cluster)} == {True}
        driver.kill()
        kill(cluster)  # left alone, Ray takes a minute to notice
    assert list(first := episodes(stage)) == ["a/001"]
    assert (Path(loads(stage)[0]["home"]) / "ray_bootstrap_config.yaml").read_text() == "{}"

    (stage / "wait-b").rename(stage / "fail-b")
    with selfchat(stage, "--workers", "1") as driver:
        complaint = driver.communicate()[1]
    assert driver.returncode == 1 and "Traceback" not in complaint
    assert "b, episode 1: ConnectionError: the model's server went away (1 of 4" in complaint

    (stage / "fail-b").rename(stage / "die-b")
    with selfchat(stage, "--workers", "1") as driver:
        progress = driver.communicate()[1]
    assert driver.returncode == 0 and "4/4" in progress
    assert not (stage / "die-b").exists()
    assert list(episodes(stage)) == ["a/001", "a/002", "b/001", "b/002"]
    assert episodes(stage)["a/001"] == first["a/001"]

    a1, a2, b1, b2 = Run(stage / "run").transcripts()
    assert (a1.sessions, a2.sessions) == (b1.sessions, b2.sessions)
    workers = [load["pid"] for load in loads(stage)]
    assert len(workers) == len(set(workers))


def test_two_nodes_share_a_run(stage):
    (stage / "wait-a").touch()
    (stage / "wait-b").touch()
    env = os.environ | local_environment() | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "f" * 64}
    (elsewhere := stage / "nodes").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with started(sys.executable, "-c", TWO_NODES, env=env, cwd=elsewhere, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:"), address or cluster.stderr.read()
        with selfchat(stage, "--address", address, env=env) as driver:
            wait_until(lambda: len({load["node"] for load in loads(stage)}) == 2, driver)
            (stage / "wait-a").unlink()
            (stage / "wait-b").unlink()
            complaint = driver.communicate()[1]
    assert driver.returncode == 0, complaint
    assert list(episodes(stage)) == ["a/001", "a/002", "b/001", "b/002"]
    assert len(loads(stage)) == 2
