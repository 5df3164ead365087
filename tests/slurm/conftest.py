import subprocess
from pathlib import Path

import pytest
from client import Slurm


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """It ends when its input does, and so with the tests, even if they are killed."""
    folder = tmp_path_factory.mktemp("cluster")
    command = [Path(__file__).with_name("cluster.sh"), folder]
    with (
        (folder / "errors.txt").open("w") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as cluster_script,
    ):
        pid = cluster_script.stdout.readline()
        if not pid:
            pytest.skip(f"Slurm can't start here: {Path(errors.name).read_text().strip()}")
        yield int(pid), folder / "slurm.conf"


@pytest.fixture
def slurm(cluster, tmp_path):
    slurm = Slurm(*cluster, tmp_path)
    yield slurm
    slurm.ask("scancel", "--partition=test")
    slurm.wait_until_idle()
