"""The GPUs here are mocks: torch's answers, and a script in the place of nvidia-smi."""

import pytest
import torch

from helpers import write
from peerscope.core.errors import InputError
from peerscope.models.neural import machine
from peerscope.models.neural.hardware import gpu_count, resolve_precision

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    def install(cuda, smi, starts=False, capability=(8, 9)):
        if smi:
            write(tmp_path / "nvidia-smi", f"#!/bin/sh\n{smi}\n").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        answers = {
            "is_available": starts,
            "device_count": int(bool(cuda) and "exit" not in (smi or "exit")),
            "get_device_capability": capability,
            "get_device_name": "Mock GPU",
            "get_arch_list": CUDA_13 if cuda == "13.0" else CUDA_12,
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)

    return install


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        (("13.0", "echo 550.54.15"), r"driver 580 or later, and this machine has 550.*[+]cu126"),
        (("13.0", "echo 470.82"), r"this machine has 470\. Update the driver\. To"),
        (("13.0", "echo 580.65"), "CUDA doesn't start"),
        (("13.0", "echo Driver/library version mismatch; exit 18"), "Restart the machine"),
        ((None, "echo 580.65"), r"built for the CPU alone.*[+]cu130"),
        ((None, "echo 535.1"), r"built for the CPU alone.*[+]cu126"),
        (("13.0", "echo 580.65", True, (7, 0)), r"no code for the Mock GPU.*[+]cu126"),
        (("12.6", "echo 580.65", True, (12, 0)), r"no code for the Mock GPU.*[+]cu130"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_refused_and_not_counted(
    pretend, monkeypatch, setup, message
):
    pretend(*setup)
    assert gpu_count() == 0
    with pytest.raises(InputError, match=message):
        machine.find_gpus()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert machine.find_gpus() == []


@pytest.mark.parametrize("smi", [None, "echo No devices were found; exit 6"])
def test_a_machine_without_a_gpu_is_not_refused(pretend, smi):
    pretend("13.0", smi)
    assert machine.find_gpus() == []


@pytest.mark.parametrize(
    ("capability", "precision"), [((7, 5), "fp32"), ((8, 9), "bf16"), ((13, 0), "bf16")]
)
def test_a_gpu_that_torch_has_code_for_is_counted(pretend, capability, precision):
    pretend("13.0", "echo 580.65", True, capability)
    assert (gpu_count(), resolve_precision("auto")) == (1, precision)


def test_the_error_of_a_gpu_that_fails_to_compute_is_shown(pretend, monkeypatch):
    pretend("13.0", "echo 580.65", True)
    monkeypatch.setattr(machine, "_PROBE", "raise RuntimeError('CUDA error: busy or unavailable')")
    with pytest.raises(InputError, match="CUDA fails on a GPU: RuntimeError: CUDA error: busy"):
        machine.find_gpus()


@pytest.mark.parametrize(
    ("listing", "folder", "limit", "usage", "prefix"),
    [
        ("0::/job/step", "job", "max", "current", ""),
        ("0::/outside/the/container", "", "max", "current", ""),
        ("1:cpu:/\n4:memory:/job/step", "memory/job", "limit_in_bytes", "usage_in_bytes", "total_"),
    ],
)
def test_the_limit_of_an_enclosing_cgroup_counts(tmp_path, listing, folder, limit, usage, prefix):
    write(tmp_path / "proc/self/cgroup", listing)
    stats = f"anon 300\n{prefix}active_file 100\n{prefix}inactive_file 500"
    group = tmp_path / "sys/fs/cgroup" / folder
    for name, text in ((limit, "1000"), (usage, "900"), ("stat", stats)):
        write(group / f"memory.{name}", text)
    write(group / "step" / f"memory.{limit}", "max")
    assert list(machine.free_in_cgroups(tmp_path)) == [700]
