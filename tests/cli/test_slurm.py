"""scripts/slurm-array on a Slurm of one node, which lives in the test's folder and on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/slurm-array"
SEARCH = os.environ["PATH"] + ":/usr/sbin"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, what
        time.sleep(0.05)


@pytest.fixture
def slurm(voxseg):
    """Runs a Slurm command, and gives what it printed."""
    if not all(
        shutil.which(name, path=SEARCH) for name in ["munged", "slurmctld", "slurmd", "sbatch"]
    ):
        pytest.skip("Slurm is not installed: scripts/install-packages cluster")
    if voxseg.is_sanitized:
        pytest.skip("a sanitized build is too slow for this test's deadlines")
    # A socket's path must be short.
    home = Path(tempfile.mkdtemp(prefix="slurm"))
    host = socket.gethostname().partition(".")[0]
    (home / "key").touch(0o600)
    (home / "key").write_bytes(os.urandom(64))
    (home / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
        SlurmUser={getpass.getuser()}
        SlurmdUser={getpass.getuser()}
        AuthInfo=socket={home}/socket,cred_expire=5
        StateSaveLocation={home}/state
        SlurmdSpoolDir={home}/spool
        SlurmctldPidFile={home}/slurmctld.pid
        SlurmdPidFile={home}/slurmd.pid
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        MpiDefault=none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        SchedulerParameters=sched_interval=1,batch_sched_delay=0
        NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=3
        PartitionName=all Nodes=node Default=YES State=UP
    """)
    environment = os.environ | {
        "SLURM_CONF": f"{home}/slurm.conf",
        "PATH": SEARCH,
        "VOXSEG": str(voxseg.program),
    }

    def run(*words):
        done = subprocess.run(
            words, env=environment, capture_output=True, text=True, timeout=120, check=False
        )
        return done.stdout.strip() if done.returncode == 0 else f"failed: {done.stderr}"

    files = [
        f"--{name}={home}/{file}"
        for name, file in [
            ("socket", "socket"),
            ("key-file", "key"),
            ("pid-file", "munged.pid"),
            ("seed-file", "seed"),
        ]
    ]
    daemons = [subprocess.Popen(["munged", "--foreground", "--force", *files], env=environment)]
    try:
        wait_for((home / "socket").exists, "munged did not start")
        for words in (["slurmctld", "-D"], ["slurmd", "-D", "-N", "node"]):
            daemons.append(subprocess.Popen(words, env=environment))
        wait_for(lambda: run("sinfo", "-h", "-o", "%t") == "idle", "the node did not come up")
        yield run
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()
        shutil.rmtree(home)


def test_three_shards_and_a_requeue_give_the_table_of_one_process(voxseg, slurm):
    for seed in range(24):
        voxseg.run("phantom", "-o", f"s{seed}.nii", "--size", "96x96x60", "--seed", seed)
    Path("list.csv").write_text("channels\n" + "".join(f"s{seed}.nii\n" for seed in range(24)))
    voxseg.run("batch", "--list", "list.csv", "-o", "one")

    job = slurm("sbatch", "--parsable", "--array=0-2", SCRIPT, "--list", "list.csv", "-o", "out")
    assert job.isdigit()
    wait_for(Path("out/s1_dseg.json").exists, "the second shard did not start")
    # Slurm holds the task back for cred_expire. Started sooner, it can be refused as revoked.
    assert slurm("scontrol", "requeue", f"{job}_1") == ""
    wait_for(lambda: slurm("squeue", "-h") == "", "the array did not end")
    assert "s1: skipped" in Path(f"voxseg-{job}_1.log").read_text()
    for name in ("volumes.tsv", "index.html"):
        assert Path("out", name).read_text() == Path("one", name).read_text()
