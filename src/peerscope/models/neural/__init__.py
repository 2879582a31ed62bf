"""Language, vision-language and image models. What needs torch is imported when it is used."""

from peerscope.core.environment import switch_off_telemetry
from peerscope.core.errors import require_extra

switch_off_telemetry()

KIND = "neural"


def require_training(purpose: str) -> None:
    for module in ("torch", "transformers", "trl", "peft", "deepspeed", "vaderSentiment"):
        require_extra("train", module, purpose)
