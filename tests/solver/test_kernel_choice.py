import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from skgrove import greedy_selection
from skgrove.tree_search.solver import kernels

# What each x86 kernel needs beyond the one before it, under Linux's names.
X86_FLAGS = {
    "avx2": {"popcnt", "bmi2", "avx2"},
    "avx512bw": {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
    "avx512": {"avx512_bitalg", "avx512_vpopcntdq"},
}


@pytest.fixture(autouse=True)
def keep_the_kernel():
    active = kernels.active_kernel()
    yield
    kernels.use_kernel(active)


def kernels_of_this_cpu():
    machine = platform.machine().lower()
    if machine in ("aarch64", "arm64"):
        return ("portable", "neon")
    if machine not in ("x86_64", "amd64"):
        return ("portable",)
    if not Path("/proc/cpuinfo").exists():
        pytest.skip("the CPU's flags are read from /proc")
    flags, names = set(Path("/proc/cpuinfo").read_text().split()), ["portable"]
    for name, needed in X86_FLAGS.items():
        if not needed <= flags:
            break
        names.append(name)
    return tuple(names)


def kernel_after_import(name):
    script = (
        "from skgrove.tree_search.solver import kernels as k; print(k.active_kernel())"
    )
    environment = os.environ | {"SKGROVE_KERNEL": name}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, env=environment, text=True).strip()


def test_the_kernels_on_offer_are_those_that_the_cpu_can_run():
    assert kernels.available_kernels() == kernels_of_this_cpu()


def test_the_default_is_the_fastest_that_the_cpu_can_run():
    fastest = kernels_of_this_cpu()[-1]
    assert kernel_after_import("") == fastest


def test_the_environment_chooses_the_kernel():
    assert kernel_after_import("portable") == "portable"


def test_an_unknown_kernel_is_refused():
    with pytest.raises(ValueError, match="SKGROVE_KERNEL may be one of portable"):
        kernels.use_kernel("sse9")


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "scorer", ["accuracy", "neg_log_loss", "roc_auc", "r2", "neg_mean_absolute_error"]
)
def test_selection_gives_the_same_bits_on_every_kernel(scorer, weighted):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2501)
    pool = np.clip(0.4 + 0.2 * y + rng.normal(0, 0.3, (37, len(y))), 0, 1)
    weights = rng.uniform(0.5, 2, len(y)) if weighted else None
    results = set()
    for name in kernels.available_kernels():
        kernels.use_kernel(name)
        _, score, order = greedy_selection(
            pool.astype(np.float32), y, scorer, sample_weight=weights
        )
        results.add((score, tuple(order)))
    assert len(results) == 1
    assert np.isfinite(score)
