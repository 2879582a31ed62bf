"""How papers are parsed. A plain dataclass, since `extract` would wait for pydantic's import."""

import os
from dataclasses import dataclass

from peerscope.core.errors import InputError, require_extra
from peerscope.core.workers import Caps

BACKENDS = ("native", "mineru")
TIERS = ("flash", "basic", "standard", "advanced")


@dataclass(frozen=True)
class ExtractionSettings:
    backend: str = "native"
    tier: str = "flash"
    """MinerU's."""
    workers: int | None = None
    """By default every core, but one worker for a tier that loads models."""
    timeout_seconds: float | None = None
    """For one file, as is `max_memory_gb`. MinerU's defaults are higher."""
    max_memory_gb: float | None = None
    dask: str | None = None
    """The address of a scheduler, or `local`."""

    def __post_init__(self) -> None:
        for name, known in (("backend", BACKENDS), ("tier", TIERS)):
            if (value := getattr(self, name)) not in known:
                raise InputError(f"'{value}' is not a {name}. Use one of: {', '.join(known)}.")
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
        """What the documents depend on."""
        return f"mineru-{self.tier}" if self.backend == "mineru" else self.backend

    @property
    def caps(self) -> Caps:
        seconds, gigabytes = (1800, 16) if self.backend == "mineru" else (60, 2)
        return Caps(self.timeout_seconds or seconds, self.max_memory_gb or gigabytes)

    @property
    def processes(self) -> int:
        if self.workers or self.tier != "flash":
            return self.workers or 1
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
