"""Train and run language, vision-language and image models. torch is imported only when used."""

from peerscope.core.environment import switch_off_telemetry
from peerscope.core.errors import require_extra

switch_off_telemetry()

KIND = "neural"


def require_training(purpose: str) -> None:
    for module in ("torch", "transformers", "trl", "peft", "deepspeed", "vaderSentiment"):
        require_extra("train", module, purpose)
