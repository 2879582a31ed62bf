"""The settings for parsing papers. They avoid pydantic, whose import would slow `extract`."""

import os
from dataclasses import dataclass

from peerscope.core.errors import InputError, require_extra
from peerscope.core.workers import ResourceLimits

BACKENDS = ("native", "mineru")
TIERS = ("flash", "basic", "standard", "advanced")


@dataclass(frozen=True)
class ExtractionSettings:
    """`ExtractionSettings` chooses the parser, the number of workers and their limits."""

    backend: str = "native"
    tier: str = "flash"
    """The quality tier, which only MinerU has."""
    workers: int | None = None
    """The number of worker processes: by default one per core, or one if the tier loads models."""
    timeout_seconds: float | None = None
    """The time limit per file. `max_memory_gb` is per file too. MinerU's defaults are higher."""
    max_memory_gb: float | None = None
    dask: str | None = None
    """The address of a Dask scheduler, or `local`."""

    def __post_init__(self) -> None:
        for name, choices in (("backend", BACKENDS), ("tier", TIERS)):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"'{value}' is not a {name}. Use one of: {', '.join(choices)}.")
        if self.backend == "native" and self.tier != "flash":
            raise InputError(f"The tier '{self.tier}' is MinerU's: choose the backend mineru too.")
        for name in ("workers", "timeout_seconds", "max_memory_gb"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e6:
                raise InputError(f"{name} must be above 0 and under a million, not {value}.")

    def require_backend(self) -> None:
        if self.backend == "mineru":
            require_extra("mineru", "mineru", "The MinerU back end")

    @property
    def parser(self) -> str:
        """The name of the parser, which is the only setting that changes the parsed documents."""
        return f"mineru-{self.tier}" if self.backend == "mineru" else self.backend

    @property
    def limits(self) -> ResourceLimits:
        seconds, gigabytes = (1800, 16) if self.backend == "mineru" else (60, 2)
        return ResourceLimits(self.timeout_seconds or seconds, self.max_memory_gb or gigabytes)

    @property
    def processes(self) -> int:
        if self.workers or self.tier != "flash":
            return self.workers or 1
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
