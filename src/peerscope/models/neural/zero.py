"""DeepSpeed's configuration."""

from collections.abc import Mapping
from typing import Any

import orjson

from peerscope.core.config import deep_merge
from peerscope.core.errors import InputError
from peerscope.core.text import decode
from peerscope.models.neural.settings import Launch

BUCKET = 50_000_000
"""Elements that ranks exchange at once. DeepSpeed's default would reserve ten times the memory."""


def deepspeed_config(launch: Launch, parameters: int) -> dict[str, Any]:
    """Transformers fills in each `auto`."""
    bucket = max(min(BUCKET, parameters // 8 * 8), 8)
    zero: dict[str, Any] = {
        "stage": launch.zero,
        "reduce_bucket_size": bucket,
        "allgather_bucket_size": bucket,
    }
    if launch.zero == 3:
        zero |= {
            "stage3_prefetch_bucket_size": bucket,
            "stage3_param_persistence_threshold": min(100_000, parameters // 10_000),
            "stage3_gather_16bit_weights_on_model_save": True,
        }
    if launch.offload != "none":
        zero["offload_optimizer"] = {"device": "cpu"}
    if launch.offload == "all":
        zero["offload_param"] = {"device": "cpu"}
    config = {
        "train_batch_size": "auto",
        "train_micro_batch_size_per_gpu": "auto",
        "gradient_accumulation_steps": "auto",
        "gradient_clipping": "auto",
        "bf16": {"enabled": "auto"},
        "zero_optimization": zero,
        # torch's fused AdamW runs on the CPU too, and needs no compiler.
        "zero_force_ds_cpu_optimizer": False,
    }
    return deep_merge(config, own_keys(launch))


def own_keys(launch: Launch) -> Mapping[str, Any]:
    if launch.deepspeed is None:
        return {}
    try:
        keys = orjson.loads(decode(launch.deepspeed.read_bytes()))
    except OSError as error:
        raise InputError(f"launch.deepspeed: {launch.deepspeed}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{launch.deepspeed} is not valid JSON: {error}") from None
    if not isinstance(keys, dict):
        raise InputError(f"{launch.deepspeed} must hold a JSON object.")
    return keys
