"""Plan runs of a model of Qwen3-4B's shape, which has no weights, and trace its memory."""

import weakref
from dataclasses import replace

import numpy as np
import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from neural_helpers import papers
from peerscope import load_recipe
from peerscope.models.neural.batches import GPU_ROW_TOKENS
from peerscope.models.neural.network import enable_gradient_checkpointing, set_trainable
from peerscope.models.neural.plan import TrainingPlan
from peerscope.models.neural.tiny import random_weights

QWEN3_4B = {
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 151_936,
    "tie_word_embeddings": True,
}
ROWS = papers(200).assign(
    target=lambda rows: rows["label"] - 0.5,
)


def write_config(folder, **shape):
    """Return a model's folder with Qwen3-4B's config and a tiny tokenizer."""
    model = random_weights(load_recipe("tiny"), ROWS["title_abstract_intro"], folder).folder
    transformers.Qwen3Config(**QWEN3_4B | shape).save_pretrained(model)
    return model


def plan_preset(preset, model, root, changes=None):
    """Return a dry plan whose stages have 5,000 examples, each as long as the recipe allows."""
    recipe = load_recipe(preset, {"model": str(model), "launch.ranks": 1} | (changes or {}))
    rows = ROWS.assign(abstract="word", body="some more words")
    plan = TrainingPlan(recipe, recipe.launch, rows, root, dry=True)
    for name, stage in plan.stages.items():
        length = recipe.pretrain.block if name == "pretrain" else recipe.max_tokens
        longest = replace(stage.examples[0], tokens=np.arange(length, dtype=np.int32) % 200)
        plan.stages[name] = replace(stage, examples=[longest] * 5000)
    return plan


class PeakBytes(TorchDispatchMode):
    """This mode finds the most bytes that new tensors hold at once, also on the meta device."""

    def __init__(self, model):
        super().__init__()
        self.live = self.peak = 0
        self._seen = weakref.WeakSet(p.untyped_storage() for p in model.parameters())

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            if (storage := tensor.untyped_storage()) not in self._seen:
                self._seen.add(storage)
                self.live += storage.nbytes()
                weakref.finalize(storage, self._free, storage.nbytes())
        self.peak = max(self.peak, self.live)
        return result

    def _free(self, size):
        self.live -= size


def _flash_attention(module, query, key, value, mask, **options):
    """Call a GPU's kernel. The copy stands for that which joins a row's texts."""
    output, *_ = torch.ops.aten._scaled_dot_product_flash_attention(query, key, value, 0.0, True)
    return output.transpose(1, 2).clone(), None


def trace_activations(plan, trains=True):
    """Run one batch on the meta device. Return the peak bytes and the trained parameters."""
    architecture, settings = plan.collator.architecture, plan.settings
    transformers.AttentionInterface.register("traced", _flash_attention)
    model = architecture.meta_model()
    set_trainable(model, architecture.family, settings)
    model.to(torch.bfloat16).train(trains).config._attn_implementation = "traced"
    if plan.launch.gradient_checkpointing:
        enable_gradient_checkpointing(model, architecture.family, settings, plan.launch.zero)
    trained = [p for p in model.parameters() if p.requires_grad]
    for parameter in trained:  # DeepSpeed takes each gradient away once it is there.
        parameter.register_post_accumulate_grad_hook(lambda p: setattr(p, "grad", None))
    length = settings.finetune.batch_size * settings.max_tokens if trains else GPU_ROW_TOKENS
    tokens = torch.zeros(1, length, dtype=torch.long, device="meta")
    with PeakBytes(model) as tracker, torch.set_grad_enabled(trains):
        output = model(tokens, use_cache=False, logits_to_keep=1).logits.sum()
        if trains:
            output.backward()
    return tracker.peak, sum(p.numel() for p in trained)
