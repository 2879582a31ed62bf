"""Measure this machine's free memory and disk, and refuse GPUs on which CUDA doesn't start."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson
import psutil
import torch

from peerscope.core.errors import InputError
from peerscope.models.neural.hardware import gpu_count, has_kernels

_DRIVERS = {12: 525, 13: 580}
"""Each major version of CUDA needs at least this version of NVIDIA's driver."""
_BUILDS = {12: "cu126", 13: "cu130"}
_USE_THE_CPU = 'To train on the CPU instead, set CUDA_VISIBLE_DEVICES="".'
_TIMEOUT_SECONDS = 300
_PROBE = """
import json, torch
gpus = []
for gpu in range(torch.cuda.device_count()):
    ones = torch.ones(8, 8, device=gpu)
    (ones @ ones).sum().item()
    gpus.append([torch.cuda.get_device_name(gpu), torch.cuda.mem_get_info(gpu)[0]])
print(json.dumps(gpus))
"""
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
"""Versions 2 and 1 of cgroups name the limit, the usage and the prefix of statistics thus."""


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int


def find_gpus() -> list[Gpu]:
    """Compute on each GPU and measure its free memory, or raise `InputError` if CUDA can't start.

    Another process does this, because CUDA holds memory on a GPU until its process ends.
    """
    if not gpu_count():
        if fault := _find_cuda_fault():
            raise InputError(f"{fault} {_USE_THE_CPU}")
        return []
    status, output, errors = _run(sys.executable, "-P", "-c", _PROBE)
    if status:
        lines = [line for line in errors.splitlines() if "Error" in line] or [errors[-300:]]
        raise InputError(
            f"CUDA fails on a GPU: {lines[-1].rstrip('.')}. See whether nvidia-smi shows another "
            f"process on it, or choose other GPUs with CUDA_VISIBLE_DEVICES. {_USE_THE_CPU}"
        )
    return [Gpu(*gpu) for gpu in orjson.loads(output.splitlines()[-1])]


def _find_cuda_fault() -> str | None:
    """Say why torch can't use this machine's GPUs. Return None if it has none, or hides them."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    if torch.cuda.is_available():
        gpu = next(gpu for gpu in range(torch.cuda.device_count()) if not has_kernels(gpu))
        build = 12 if torch.cuda.get_device_capability(gpu) < (7, 5) else 13
        name = torch.cuda.get_device_name(gpu)
        return (
            f"torch {torch.__version__} has no code for the {name}. Install {_name_build(build)}."
        )
    query = ("--query-gpu=driver_version", "--format=csv,noheader")
    status, output, errors = _run("nvidia-smi", *query)
    if "mismatch" in output + errors:
        return "NVIDIA's driver was updated, and the old one is still loaded. Restart the machine."
    driver = 0
    with suppress(ValueError):
        driver = 0 if status else int(output.partition(".")[0])
    if not (driver or torch.cuda.device_count()):
        return None
    cuda = int((torch.version.cuda or "0").partition(".")[0])
    fitting = max((major for major, needed in _DRIVERS.items() if driver >= needed), default=0)
    if not cuda:
        update = "" if fitting else f"Update the driver to {_DRIVERS[13]} or later. "
        return (
            f"This machine has a GPU, but torch {torch.__version__} is built for the CPU alone. "
            f"{update}Install {_name_build(fitting or 13)}."
        )
    built = f"torch {torch.__version__} is built for CUDA {torch.version.cuda}"
    if cuda in _DRIVERS:
        built += f", which needs NVIDIA's driver {_DRIVERS[cuda]} or later"
    if driver and fitting < cuda:
        other_build = f", or install {_name_build(fitting)}" if fitting else ""
        return f"{built}, and this machine has {driver}. Update the driver{other_build}."
    return (
        f"This machine has a GPU, but CUDA doesn't start. {built}. Check the driver and "
        "CUDA_VISIBLE_DEVICES; `python -c 'import torch; torch.cuda.init()'` shows CUDA's error."
    )


def _name_build(cuda: int) -> str:
    release, build = torch.__version__.partition("+")[0], _BUILDS[cuda]
    return f"torch {release}+{build}, as PyTorch's page Get Started shows"


def _run(*command: str) -> tuple[int, str, str]:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return 1, "", f"It did not answer in {_TIMEOUT_SECONDS} seconds"
    except OSError as error:
        return 1, "", str(error)
    return done.returncode, done.stdout, done.stderr


def free_host_bytes() -> int:
    """Return the memory that new processes can have, within a container's or Slurm job's limit."""
    memory = psutil.virtual_memory()
    if sys.platform != "linux":  # macOS makes room by compressing what other programs hold.
        return int(memory.total)
    return min([int(memory.available), *free_in_cgroups(Path("/"))])


def free_in_cgroups(root: Path) -> Iterator[int]:
    """Yield the room in each limited cgroup around this process. Cached files count as room."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, prefix = _CGROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controller / group
            with suppress(OSError, ValueError):  # Without a limit, the file is missing or "max".
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                cached = (stats.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))
                yield room + sum(map(int, cached))


def free_disk_bytes(folder: Path) -> int:
    return shutil.disk_usage(_nearest_existing(folder)).free


def share_a_disk(first: Path, second: Path) -> bool:
    return _nearest_existing(first).stat().st_dev == _nearest_existing(second).stat().st_dev


def _nearest_existing(folder: Path) -> Path:
    folder = folder.resolve()
    return next(path for path in (folder, *folder.parents) if path.exists())
