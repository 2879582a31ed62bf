"""The engine's short cuts give the scores of transformers' plain forward pass."""

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file
from tokenizers.pre_tokenizers import ByteLevel

from neural_helpers import make_plan, papers
from peerscope.models.neural import onednn, scoring
from peerscope.models.neural.batches import Collator
from peerscope.models.neural.examples import Example
from peerscope.models.neural.network import HEAD_FILE, Classifier, set_trainable
from peerscope.models.neural.scoring import InferenceEngine

LLAMA3_ROPE = {"rope_type": "llama3", "rope_theta": 1e4, "factor": 8.0, "low_freq_factor": 1.0}
LLAMA3_ROPE |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 64}
DECODERS = {
    "llama": {"attention_bias": True, "mlp_bias": True, "rope_parameters": LLAMA3_ROPE},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3": {"head_dim": 8},
    "mistral": {"sliding_window": 16},
}


def save_random_model(folder, kind, **changes):
    """Save a model in which every weight matters, and return its collator and settings."""
    if kind in DECODERS:
        alphabet = sorted(ByteLevel.alphabet())
        tokenizer = transformers.Qwen2Tokenizer({c: n for n, c in enumerate(alphabet)}, merges=[])
        changes |= {"max_tokens": 200, "prompt__template": "Please judge {paper}:\n"}
        changes |= {"prompt__accept": ["y", "a"], "prompt__reject": ["n", "r"]}
        sizes = {"hidden_size": 48, "intermediate_size": 80, "num_hidden_layers": 3}
        sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": len(tokenizer)}
        config = transformers.AutoConfig.for_model(kind, **sizes, **DECODERS[kind])
        for part in (transformers.AutoModelForCausalLM.from_config(config), tokenizer):
            part.save_pretrained(folder / "base")
    model = str(folder / "base") if kind in DECODERS else f"random:{kind}"
    plan = make_plan(folder, papers(8), model=model, **changes)
    network = Classifier(plan.collator, plan.settings, torch.float32)
    set_trainable(network.model, plan.collator.architecture.family, plan.settings)
    torch.manual_seed(0)
    for name, parameter in network.named_parameters():
        is_scale = "norm.weight" in name.lower()
        parameter.data.normal_(float(is_scale), 0.03 if "lora_" in name else 0.15)
    network.save(folder / "saved")
    plan.collator.save(folder / "saved")
    return Collator(folder / "saved", plan.settings), plan.settings


@torch.no_grad()
def plain_scores(collator, settings, examples):
    """Return class 1's probabilities from transformers and peft in fp32, one text at a time."""
    folder, scores = collator.architecture.folder, []
    model = collator.architecture.auto_class.from_pretrained(folder)
    if settings.lora.rank:
        model = peft.PeftModel.from_pretrained(model, folder / "peerscope_adapter")
    for example in examples:
        output = model(torch.tensor(example.tokens).long()[None], output_hidden_states=True)
        if settings.head == "verbalizer":
            logits = output.logits[0, -1, collator.prompter.verbalizer()[0]].view(2, -1).amax(1)
        else:
            states, head = output.hidden_states[-1][0], load_file(folder / HEAD_FILE)
            pooled = states[-1] if "logits" in output else states.mean(0)
            logits = head["weight"] @ pooled + head["bias"]
        scores.append(float(logits.softmax(0)[1]))
    assert np.std(scores) > 1e-3
    return scores


def scores(engine, examples):
    return [probabilities[1] for probabilities in engine.predict_proba(examples)]


def examples_of(collator):
    """Return prompts, a repeated one, and texts that share more, less or nothing with others."""
    prompts = collator.make_examples(papers(5))
    long = np.random.default_rng(0).integers(7, 60, 300, dtype=np.int32)
    others = [long, long[:140], long[:129], long[:1], long[5:37]]
    return [prompts[0], *prompts, *map(Example, others)]


@pytest.mark.parametrize("kind", DECODERS)
@pytest.mark.parametrize(("head", "rank"), [("verbalizer", 0), ("verbalizer", 2), ("linear", 2)])
def test_a_decoder_gives_the_plain_scores_in_any_company(tmp_path, monkeypatch, kind, head, rank):
    collator, settings = save_random_model(tmp_path, kind, head=head, lora__rank=rank)
    examples = examples_of(collator)
    expected, engine = (
        plain_scores(collator, settings, examples),
        InferenceEngine(collator, settings),
    )
    for part in (
        slice(None),
        slice(2),
        slice(6),
        slice(6, 9),
        slice(6, 10),
        slice(9, 10),
        slice(0),
    ):
        np.testing.assert_allclose(scores(engine, examples[part]), expected[part], atol=1e-5)
    for limit in ("CPU_ROW_TOKENS", "GPU_ROW_TOKENS"):
        monkeypatch.setattr(scoring, limit, 150)
    np.testing.assert_allclose(scores(engine, examples), expected, atol=1e-5)


@pytest.mark.parametrize("has_onednn", [True, False])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.03)])
def test_each_precision_works_with_and_without_onednn(
    tmp_path, monkeypatch, has_onednn, precision, tolerance
):
    if not has_onednn:
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
        monkeypatch.setattr(onednn, "_linear", None)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    collator, settings = save_random_model(tmp_path, "qwen3", precision=precision, lora__rank=2)
    examples = examples_of(collator)
    actual = scores(InferenceEngine(collator, settings), examples)
    np.testing.assert_allclose(actual, plain_scores(collator, settings, examples), atol=tolerance)


@pytest.mark.skipif(torch.cuda.is_available(), reason="these short cuts are for a CPU")
def test_a_decoder_computes_the_prompt_once_and_the_last_mlp_only_at_the_slots(tmp_path):
    collator, settings = save_random_model(tmp_path, "qwen3")
    engine, examples = InferenceEngine(collator, settings), collator.make_examples(papers(4))
    rows = []
    for layer in engine._network.model.base_model.layers:
        layer.mlp.up_proj.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    scores(engine, examples)
    tokens = sum(len(example.tokens) for example in examples) - 3 * len("Please judge ")
    assert (sum(rows[:-1]), rows[-1]) == (2 * tokens, 4)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_an_encoder_sorts_by_length_and_answers_in_order(tmp_path, kind):
    collator, settings = save_random_model(tmp_path, kind, head="linear")
    engine, examples = InferenceEngine(collator, settings), collator.make_examples(papers(40))
    engine.batch_size, widths = 2, []
    engine._network.register_forward_pre_hook(
        lambda _, __, inputs: widths.append(inputs["input_ids"].shape[1]), with_kwargs=True
    )
    expected = plain_scores(collator, settings, examples)
    np.testing.assert_allclose(scores(engine, examples), expected, atol=1e-5)
    assert widths[:16] == sorted(len(example.tokens) for example in examples[:32])[1::2]
