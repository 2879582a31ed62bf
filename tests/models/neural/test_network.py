"""Each architecture as a tiny random model, in this process."""

import shutil

import numpy as np
import peft
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file

from neural_helpers import ARCHITECTURES, make_plan, papers
from peerscope import load_recipe
from peerscope.core.errors import InputError
from peerscope.models.neural.batches import Collator
from peerscope.models.neural.lora import read_lora
from peerscope.models.neural.network import Classifier, enable_gradient_checkpointing, set_trainable
from peerscope.models.neural.predictor import NeuralModel
from peerscope.models.neural.scoring import InferenceEngine
from peerscope.models.neural.weights import find_weights


def logits(network, collator, examples):
    inputs = collator(examples)
    with torch.no_grad():
        return network.eval()(**inputs)


def test_texts_in_one_row_get_the_logits_of_a_padded_batch_of_the_plain_model(tmp_path):
    plan = make_plan(tmp_path, rows := papers(5))
    examples, prompter = plan.examples(rows), plan.collator.prompter
    actual = logits(
        Classifier(plan.collator, plan.settings, torch.float32), plan.collator, examples
    )
    rows = {"input_ids": [example.tokens.tolist() for example in examples]}
    padded = prompter.tokenizer.pad(rows, padding_side="left", return_tensors="pt")
    assert not padded["attention_mask"].all()
    plain = transformers.AutoModelForCausalLM.from_pretrained(plan.base.folder)
    expected = plain(**padded).logits[:, -1, prompter.verbalizer()[0]]
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=0)
    assert plan.collator(examples)["input_ids"].numel() == padded["attention_mask"].sum()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("head", ["verbalizer", "linear"])
def test_batch_size_order_and_saving_change_no_prediction(tmp_path, architecture, head):
    head = "linear" if architecture == "dinov2" else head
    rows = papers(7, folder=tmp_path)
    plan = make_plan(tmp_path, rows, architecture, head=head, lora__rank=4)
    network, examples = Classifier(plan.collator, plan.settings, torch.float32), plan.examples(rows)
    set_trainable(network.model, plan.collator.architecture.family, plan.settings)
    torch.manual_seed(0)
    for parameter in filter(lambda p: p.requires_grad, network.parameters()):
        parameter.data.normal_(std=0.05)
    before = torch.cat([logits(network, plan.collator, [example]) for example in examples])
    network.save(saved := tmp_path / "saved")
    plan.collator.save(saved)
    engine = InferenceEngine(Collator(saved, plan.settings), plan.settings)
    margin = before[:, -len(network.classes) // 2 :].amax(1) - before.chunk(2, 1)[0].amax(1)
    assert margin.std() > 1e-3
    tolerance = 1e-4 if torch.cuda.is_available() else 1e-5  # A GPU's convolutions use TF32.
    for engine.batch_size in (1, 3, 7):
        actual = [row[1] for row in engine.predict_proba(examples[::-1])][::-1]
        np.testing.assert_allclose(actual, margin.sigmoid(), atol=tolerance)


def test_a_model_fetches_no_kernels_from_the_hub(tmp_path):
    plan = make_plan(tmp_path, papers(4))
    network = Classifier(plan.collator, plan.settings, torch.float32)
    assert network.train().model.use_kernels is False


def test_gemma_gets_the_inputs_that_its_own_processor_gives(tmp_path):
    plan = make_plan(tmp_path, rows := papers(2, folder=tmp_path), "gemma3")
    tokenizer, images = plan.collator.prompter.tokenizer, rows["first_figures"][1]
    processor = transformers.Gemma3Processor(
        transformers.Gemma3ImageProcessorPil.from_pretrained(plan.base.folder),
        tokenizer,
        image_seq_length=4,
    )
    paper = "<boi><boi>" + rows["title_abstract_intro"][1]
    text = plan.settings.prompt.template.format(paper=paper)
    expected = processor([[Image.open(path) for path in images]], [text], return_tensors="pt")
    actual = plan.collator(plan.examples(rows)[1:])
    for name in ("input_ids", "token_type_ids", "pixel_values"):
        torch.testing.assert_close(actual[name], expected[name])


def test_smolvlm_gets_the_inputs_that_its_own_processor_gives(tmp_path):
    recipe = load_recipe("small-vl", {"text": "title_abstract_intro"})
    folder, rows = find_weights(recipe.model, config_only=True).folder, papers(2, folder=tmp_path)
    collator, text = Collator(folder, recipe), rows["title_abstract_intro"][1]
    actual = collator(collator.make_examples(rows[1:]))
    prompt = recipe.prompt.template.replace(" {paper}", f"<image><image> {text}")
    images = [[Image.open(path) for path in rows["first_figures"][1]]]
    expected = transformers.AutoProcessor.from_pretrained(folder)(
        images=images, text=[prompt], do_image_splitting=False, return_tensors="pt"
    )
    for name in ("input_ids", "pixel_values"):
        torch.testing.assert_close(actual[name], expected[name])


@pytest.mark.parametrize("architecture", ["qwen2.5-vl", "gemma3", "dinov2"])
def test_a_figure_of_any_shape_and_a_paper_about_image_tokens_are_read(tmp_path, architecture):
    rows = papers(3, folder=tmp_path).assign(title_abstract_intro="We put <image> and <boi> here.")
    for path, size in zip(rows["first_figures"][1], [(3000, 2), (1, 1)], strict=True):
        Image.new("L", size).save(path)
    plan = make_plan(tmp_path, rows, architecture)
    network = Classifier(plan.collator, plan.settings, torch.float32)
    assert logits(network, plan.collator, plan.examples(rows)[1:2]).isfinite().all()


@pytest.mark.parametrize(
    ("architecture", "changes", "message"),
    [
        ("qwen3", {"images": "figures"}, "is a language model, and can't read images"),
        ("gemma3", {"pretrain__epochs": 1}, "it can't be pre-trained here"),
        ("dinov2", {"text": "title_abstract_intro"}, "Set text = none and head = linear"),
        ("qwen3", {"max_tokens": 10**6}, "tokens at most. Lower max_tokens"),
        ("qwen3", {"model": "random:qwen9"}, "There is no random:qwen9, only qwen3"),
        ("qwen3", {"model": "/no/such/folder"}, "neither a folder nor a name on Hugging Face"),
        ("qwen3", {"prompt__accept": ["very good"]}, "'very good' is not one token"),
    ],
)
def test_a_mistake_is_caught_before_training(tmp_path, architecture, changes, message):
    with pytest.raises(InputError, match=message):
        make_plan(tmp_path, papers(4, folder=tmp_path), architecture, **changes)
    assert not list(tmp_path.glob("*/job.json"))


@pytest.mark.parametrize("zero", [2, 3])
def test_checkpointing_reaches_every_trained_parameter_and_skips_a_frozen_tower(tmp_path, zero):
    rows, passes = papers(2, folder=tmp_path), []
    for architecture in ("dinov2", "qwen3", "gemma3"):
        plan = make_plan(tmp_path, rows, architecture, lora__rank=2)
        network = Classifier(plan.collator, plan.settings, torch.float32)
        family = plan.collator.architecture.family
        set_trainable(network.model, family, plan.settings)
        enable_gradient_checkpointing(network.model, family, plan.settings, zero)
        if architecture == "gemma3":
            layer = network.model.get_encoder("image").encoder.layers[0]
            layer.mlp.register_forward_pre_hook(lambda *_: passes.append(1))
        inputs = plan.collator(plan.examples(rows)[:1])
        network.train()(**inputs).sum().backward()
        assert all(p.grad is not None for p in network.parameters() if p.requires_grad)
    assert len(passes) == 1


def test_a_small_update_by_lora_survives_saving_in_bf16(tmp_path):
    plan = make_plan(tmp_path, rows := papers(4), lora__rank=4)
    network = Classifier(plan.collator, plan.settings, torch.bfloat16)
    set_trainable(network.model, plan.collator.architecture.family, plan.settings)
    for parameter in filter(lambda p: p.requires_grad, network.parameters()):
        parameter.data += 1e-3
    before = logits(network, plan.collator, plan.examples(rows))
    network.save(tmp_path / "saved")
    plan.collator.save(tmp_path / "saved")
    reloaded = Classifier(
        Collator(tmp_path / "saved", plan.settings), plan.settings, torch.bfloat16
    )
    assert torch.equal(logits(reloaded, plan.collator, plan.examples(rows)), before)
    with pytest.raises(InputError, match=r"has LoRA's matrices. Set lora to rank=4"):
        make_plan(tmp_path, rows, model=str(tmp_path / "saved"))


def save_with_random_adapter(plan, folder):
    network = Classifier(plan.collator, plan.settings, torch.float32)
    set_trainable(network.model, plan.collator.architecture.family, plan.settings)
    torch.manual_seed(0)
    for parameter in filter(lambda p: p.requires_grad, network.parameters()):
        parameter.data.normal_(std=0.05)
    network.save(folder)
    plan.collator.save(folder)
    return folder


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "bert"])
def test_plain_peft_loads_the_adapter_and_gives_the_same_outputs(tmp_path, architecture):
    rows = papers(2, folder=tmp_path)
    if architecture == "bert":
        plan = make_plan(tmp_path, rows, model="random:bert", head="linear", lora__rank=4)
    else:
        plan = make_plan(tmp_path, rows, architecture, lora__rank=4)
    saved = save_with_random_adapter(plan, tmp_path / "saved")
    ours = Classifier(Collator(saved, plan.settings), plan.settings, torch.float32).eval()
    inputs = plan.collator(plan.examples(rows)[:1])
    plain_inputs = {key: inputs[key] for key in inputs.keys() - {"lengths"}}

    def outputs(model):
        if ours.head:
            return model(**plain_inputs).last_hidden_state
        return model(**plain_inputs).logits[:, -1, plan.collator.prompter.verbalizer()[0]]

    expected = outputs(ours.model) if ours.head else ours(lengths=inputs["lengths"], **plain_inputs)
    base = plan.collator.architecture.auto_class.from_pretrained(saved)
    assert not torch.allclose(outputs(base), expected, atol=1e-3)
    adapted = peft.PeftModel.from_pretrained(base, saved / "peerscope_adapter")
    torch.testing.assert_close(outputs(adapted), expected, atol=1e-5, rtol=0)
    assert not any(str(tmp_path) in file.read_text() for file in saved.rglob("*.json"))


@pytest.mark.parametrize("name", ["adapter_config.json", "adapter_model.safetensors"])
def test_a_damaged_adapter_is_named(tmp_path, name):
    plan = make_plan(tmp_path, papers(4), lora__rank=4)
    saved = save_with_random_adapter(plan, tmp_path / "saved")
    collator, key = Collator(saved, plan.settings), find_weights(str(saved)).key
    save_file({}, saved / "peerscope_adapter/adapter_model.safetensors")
    assert find_weights(str(saved)).key != key
    with pytest.raises(InputError, match=r"The LoRA adapter in .* lacks .*lora_A"):
        Classifier(collator, plan.settings, torch.float32)
    (saved / "peerscope_adapter" / name).write_bytes(b"cut off")
    with pytest.raises(InputError, match=r"The LoRA adapter in .* can't be read"):
        Classifier(collator, plan.settings, torch.float32)


def test_the_adapter_of_a_model_on_the_hub_is_downloaded_too(tmp_path, monkeypatch):
    from huggingface_hub.utils import filter_repo_objects

    remote = save_with_random_adapter(
        make_plan(tmp_path, papers(4), lora__rank=4), tmp_path / "hub"
    )
    (remote / "training.json").write_text("{}")

    def download(name, revision, **patterns):
        files = [str(path.relative_to(remote)) for path in remote.rglob("*.*")]
        for file in filter_repo_objects(files, **patterns):
            (tmp_path / "snapshot" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(remote / file, tmp_path / "snapshot" / file)
        return tmp_path / "snapshot"

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert len(list(find_weights("someone/model").folder.glob("peerscope_adapter/*"))) == 2


def test_weights_that_are_damaged_are_named(tmp_path):
    plan = make_plan(tmp_path, papers(4))
    (plan.base.folder / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match=r"The weights in .* can't be read"):
        Classifier(plan.collator, plan.settings, torch.float32)


@pytest.mark.parametrize("encoder", ["bert", "roberta", "xlnet"])
def test_an_encoder_predicts_in_bf16_on_any_machine(tmp_path, encoder):
    changes = {"model": f"random:{encoder}", "head": "linear"}
    plan = make_plan(tmp_path, rows := papers(3), **changes)
    network = Classifier(plan.collator, plan.settings, torch.bfloat16)
    assert {parameter.dtype for parameter in network.parameters()} == {torch.bfloat16}
    assert logits(network, plan.collator, plan.examples(rows)).tolist() == [[0, 0]] * 3


def test_saving_over_a_model_with_lora_leaves_no_adapter_behind(tmp_path):
    plan = make_plan(tmp_path, rows := papers(4), lora__rank=4)
    saved = save_with_random_adapter(plan, tmp_path / "saved")
    untrained = make_plan(tmp_path, rows, finetune__epochs=0)
    NeuralModel.from_plan(untrained, rows).save(saved)
    assert read_lora(saved) is None
