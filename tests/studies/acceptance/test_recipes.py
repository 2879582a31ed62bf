import shlex

import pytest

from helpers import REPOSITORY, write
from peerscope import load_recipe
from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.models.neural.job import deepspeed_config
from peerscope.models.predictor import Card
from peerscope.studies.acceptance.audit import check_base_model
from peerscope.studies.acceptance.recipes.comparison import make_variants
from peerscope.studies.acceptance.recipes.recipe import (
    PUBLISHED_PRESETS,
    list_presets,
    parse_overrides,
)
from peerscope.studies.acceptance.recipes.run import RecipeRun

TINY_BOTH = {"data.train": "iclr2021", "data.test": "iclr2022"}


@pytest.mark.parametrize(("preset", "rate"), [("qwen3-4b", 1e-5), ("Qwen3-8B", 2e-5)])
def test_the_qwen_presets_have_the_published_settings(preset, rate):
    recipe = load_recipe(preset)
    stage, launch = recipe.pretrain, recipe.launch
    assert (stage.block, stage.batch_size, stage.accumulation, stage.epochs) == (2048, 2, 8, 3)
    assert (stage.learning_rate, stage.warmup_ratio, stage.weight_decay) == (rate, 0.1, 0.1)
    assert (stage.max_grad_norm, stage.global_batch_size(devices=2), recipe.precision) == (
        1,
        32,
        "bf16",
    )
    assert (launch.attention, launch.gradient_checkpointing) == ("sdpa", True)


def test_every_preset_loads_and_a_real_model_has_its_date():
    assert set(PUBLISHED_PRESETS) < set(list_presets())
    for recipe in map(load_recipe, list_presets()):
        assert (recipe.released is None) == recipe.model.startswith("random:")
    assert load_recipe("small", {"model": "someone/else"}).released is None


def test_a_step_is_shared_evenly_whatever_the_batch_size():
    stage = load_recipe("tiny", {"finetune.batch_size": 5}).finetune
    assert [(stage.global_batch_size(n), stage.micro_batch_size(n)) for n in (1, 2, 3)] == [
        (16, 4),
        (16, 4),
        (18, 3),
    ]


def test_the_command_gives_the_same_recipe():
    given = ["finetune.epochs=0.5", 'prompt.accept=["yes", "good"]', "released=2020-01-02"]
    given += ["text=body", 'name="7"', "prompt.template=Judge: {paper} It's", "data.source=null"]
    recipe = load_recipe("small", parse_overrides(given)).with_overrides({"lora.rank": 4})
    assert (recipe.finetune.epochs, recipe.prompt.accept, recipe.name) == (
        0.5,
        ("yes", "good"),
        "7",
    )
    words = shlex.split(recipe.command())
    assert words[:3] == ["peerscope", "train", "small"] and set(words[3::2]) == {"--set"}
    reloaded = load_recipe("small", parse_overrides(words[4::2]))
    assert reloaded.model_dump(exclude={"changes"}) == recipe.model_dump(exclude={"changes"})


def test_a_files_paths_are_relative_to_it(tmp_path):
    (tmp_path / "weights").mkdir()
    write(tmp_path / "base.toml", 'extends = "small"\nmodel = "weights"\n')
    path = write(tmp_path / "in" / "My recipe.toml", 'extends = "../base.toml"\nlora.rank = 2\n')
    recipe = load_recipe(path)
    assert (tmp_path / "weights").samefile(recipe.model)
    assert (recipe.name, recipe.released, recipe.lora.rank) == ("My-recipe", None, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "custom.toml"', "extends itself"),
        ('extends = "huge"', "'huge' is neither a file nor one of dinov2"),
        ("text = 'body'", "model: Field required"),
        ("extends = 'tiny'\nfinetune.epoch = 1", "unknown key 'finetune.epoch'"),
        ("extends = 'tiny'\norigin = 'x'", "unknown key 'origin'"),
        ("extends = 'tiny'\nfinetune.epochs = nan", "finetune.epochs: "),
        ("extends = 'tiny'\ntext = 'none'", "nothing to read"),
        ("extends = 'tiny'\nprompt.template = 'Paper: {paper} '", "words after it"),
        ("extends = 'tiny'\nlaunch.offload = 'all'", "only ZeRO-3 can offload the weights"),
        ("extends = 'tiny'\nhead = 'linear'\nfinetune.epochs = 0", "must be trained"),
        ("extends = tiny", "is not valid TOML"),
    ],
)
def test_a_bad_recipe_is_refused_with_the_reason(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_recipe(write(tmp_path / "custom.toml", text))


def test_custom_keys_override_deepspeeds_configuration(tmp_path):
    changes = {"launch.deepspeed": REPOSITORY / "infra" / "deepspeed-overlap.json"}
    zero = deepspeed_config(load_recipe("qwen3-4b", changes).launch, 4 * 10**9)["zero_optimization"]
    assert (zero["stage"], zero["overlap_comm"], zero["reduce_bucket_size"]) == (3, True, 2 * 10**8)
    broken = load_recipe("tiny", {"launch.deepspeed": write(tmp_path / "d.json", "[1]")})
    with pytest.raises(InputError, match="must hold a JSON object"):
        deepspeed_config(broken.launch, 1000)


def test_the_published_comparisons_are_all_there():
    variants = make_variants([load_recipe(name) for name in PUBLISHED_PRESETS])
    arms = {name: {v.arm for v in variants if v.recipe.name == name} for name in PUBLISHED_PRESETS}
    assert arms["qwen3-8b"] == {
        "zero_shot",
        "fine_tuned",
        "pretrained_zero_shot",
        "pretrained",
        "head",
    }
    assert arms["gemma-3-4b"] > {"zero_shot", "fine_tuned", "text_only", "pages_only"}
    assert len(variants) == 3 * sum(map(len, arms.values()))
    for variant in variants:
        assert bool(variant.recipe.pretrain.epochs) == ("pretrained" in variant.arm)
        assert bool(variant.recipe.finetune.epochs) != ("zero_shot" in variant.arm)
    assert len(make_variants([load_recipe("tiny", {"data.balance": "natural"})], ["head"])) == 1
    encoder = load_recipe("small-encoder", {"model": "random:bert", "data.balance": "natural"})
    assert [v.recipe.loss for v in make_variants([encoder])] == ["regression", "label"]
    assert [v.recipe.loss for v in make_variants([encoder], ["ranking_loss"])] == ["ranking"]
    with pytest.raises(InputError, match="no arm 'text_only' here"):
        make_variants([load_recipe("tiny")], ["text_only"])


def test_no_test_paper_and_no_resubmission_is_in_the_pretraining_text(corpus, add_papers, tmp_path):
    first, later = add_papers(2021, 30), add_papers(2022, 30)
    write(tmp_path / "again" / "again.md", (later / "p2022-4.md").read_text() + "\nRevised.\n")
    write(tmp_path / "again" / "labels.csv", "file,forum_id,label\nagain.md,again,reject")
    corpus.import_paths(tmp_path / "again", venue="iclr2021", phase="submission")
    run = RecipeRun(corpus, load_recipe("tiny", TINY_BOTH | {"pretrain.papers": 0}), dry=True)
    assert set(run.training_plan.pretrained_on["paper_id"]) == {
        path.stem for path in first.glob("*.md")
    }
    tokenizer = run.training_plan.collator.prompter.tokenizer
    blocks = run.training_plan.stages["pretrain"].examples
    text = " ".join(tokenizer.decode(block.tokens) for block in blocks)
    assert text.count("<eos>") == text.count("of 2021") == 30 and "2022" not in tokenizer.vocab


def test_the_dry_run_counts_tokens_steps_and_less_memory_for_each_saving(corpus, add_papers):
    add_papers(2021, 30), add_papers(2022, 30)

    def plan(**changes):
        overrides = {
            "pretrain.epochs": 0,
            "max_tokens": 100,
            "text": "title_abstract_intro",
            "loss": "label",
            "frozen_layers": 0,
            "finetune.epochs": 2,
            "precision": "bf16",
        }
        overrides |= {key.replace("__", "."): value for key, value in changes.items()}
        return RecipeRun(corpus, load_recipe("small", TINY_BOTH | overrides), dry=True).plan()

    whole = plan(launch__ranks=1)
    [stage] = whole["stages"]
    assert (whole["tokens"], whole["steps"], stage["truncated"]) == (2 * 30 * 100, 4, 30)
    assert stage["parameters"] == stage["trained_parameters"] == 134_515_008
    eight = {"launch__ranks": 8}
    savings = [{"launch__ranks": 2}, eight, eight | {"launch__offload": "optimizer"}]
    memory = [
        cost["memory_per_gpu_gb"] for cost in (whole, *(plan(**saving) for saving in savings))
    ]
    assert memory == sorted(set(memory), reverse=True)
    assert plan(lora__rank=8)["stages"][0]["trained_parameters"] == 2_442_240
    assert plan(frozen_layers=29)["stages"][0]["trained_parameters"] == 3_540_096 + 576
    with pytest.raises(InputError, match=r"has 30 layers. Set frozen_layers below that"):
        plan(frozen_layers=30)
    assert not corpus.workspace.training.exists()


def test_a_sample_keeps_the_classes_shares_and_one_fold_is_held_out(corpus, add_papers):
    add_papers(2021)
    run = RecipeRun(corpus, load_recipe("tiny", {"data.sample": 30}), dry=True)
    assert [(len(split), split["label"].sum()) for split in (run.train, run.test)] == [
        (24, 8),
        (6, 2),
    ]
    assert run.dataset.dropped.counts()["not in the sample"] == {"accept": 20, "reject": 40}


def test_texts_without_figures_are_no_input_for_a_vision_model(corpus, add_papers):
    add_papers(2021, 30)
    with pytest.raises(NotEnoughDataError, match="30 no PDF, or no figure found in it"):
        RecipeRun(corpus, load_recipe("small-vl"), dry=True)


@pytest.mark.parametrize(
    ("changes", "venue", "verdict"),
    [
        ({}, "iclr2023", "unverified"),
        ({}, "iclr2025", "unverified"),
        ({}, "iclr2026", "clean"),
        ({"model": "someone/else"}, "iclr2026", "unverified"),
    ],
)
def test_a_model_may_have_read_papers_from_before_its_release(changes, venue, verdict):
    details = {"settings": load_recipe("small", changes).model_dump(mode="json")}
    plain = {"method": "", "inputs": (), "phase": "submission", "training_ids": (), "base_rate": 0}
    [finding] = check_base_model(Card(kind="neural", details=details, **plain), [venue, "iclr2027"])
    assert finding.verdict == verdict
