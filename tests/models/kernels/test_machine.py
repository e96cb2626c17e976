import os
import sys

import pytest

from models.kernels.machine import fit_memory
from tests.support.tools import ROOT, output_of

GB = 2**30


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": GB}),
        ("0::/shop.slice/medley", {"shop.slice/memory.max": GB, "shop.slice/medley/memory.max": "max"}),
        ("5:cpu,cpuacct:/docker/1\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": GB}),
    ],
)
def test_a_fits_memory_follows_the_containers_limit(tmp_path, groups, limits):
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": limits[name] for name in limits}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert fit_memory(tmp_path) == GB // 4


def test_with_no_limit_a_fit_gets_two_gigabytes_of_a_large_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sysconf", lambda name: 2**20)
    assert fit_memory(tmp_path) == 2 * GB


def test_blas_keeps_to_the_containers_cores():
    program = """
from models.base import Run
from threadpoolctl import threadpool_info
Run()
print({pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"})
"""
    # joblib reads this variable along with the container's quota.
    environment = os.environ | {"LOKY_MAX_CPU_COUNT": "1", "OPENBLAS_NUM_THREADS": "2"}
    assert output_of(sys.executable, "-c", program, env=environment, cwd=ROOT) == "{1}\n"
