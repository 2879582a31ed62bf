"""Compare fine-tuning and prediction with trl and plain transformers, on a GPU if there is one."""

import bz2
import json
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import data
from measure import report

MODEL = "HuggingFaceTB/SmolLM2-135M"
PEER = Path(__file__).with_name("trl_peer.py")
TOLERANCES = {"fp32": 1e-4, "bf16": 0.1}
"""A probability may differ by this much from that of the plain forward pass in fp32."""


@dataclass(frozen=True)
class Workload:
    """A `Workload` sizes the benchmark for a device."""

    abstracts: int
    introductions: int
    prediction_batch_sizes: tuple[int, ...]
    """The peer predicts with each of these, and its fastest counts."""
    training_batch_size: int
    warm_up_steps: int
    """These first steps of training are not timed."""


ON_A_CPU = Workload(16, 4, (1, 2, 4), 2, 0)
ON_A_GPU = Workload(256, 128, (1, 4, 16, 64), 8, 2)


def training(scratch: Path) -> None:
    from peerscope.models.neural.hardware import gpu_count

    data.require()
    workload = ON_A_GPU if gpu_count() else ON_A_CPU
    papers = _load_papers(workload.abstracts)
    prediction(workload, papers)
    fine_tuning(workload, papers[: workload.introductions], scratch)


def prediction(workload: Workload, papers: Any) -> None:
    from peerscope.models.neural.hardware import resolve_precision

    texts = {"abstract": papers, "title_abstract_intro": papers[: workload.introductions]}
    for text, rows in texts.items():
        exact = None
        for precision in dict.fromkeys(["fp32", resolve_precision("auto")]):
            settings = _settings(text, precision, workload.training_batch_size)
            seconds, scores, tokens = _predict(settings, rows, workload.prediction_batch_sizes)
            exact = scores[1] if exact is None else exact
            errors = {size: abs(values - exact).max() for size, values in scores.items()}
            assert errors[None] <= TOLERANCES[precision], f"The scores differ by {errors[None]}."
            ours = seconds.pop(None)
            best = min(seconds, key=seconds.get)
            peers = ", ".join(f"{tokens / seconds[size]:,.0f} ({size})" for size in seconds)
            report(
                f"Prediction in {precision}, {len(rows)} of {text}, {tokens:,} tokens: "
                f"{tokens / ours:,.0f} tokens/s; transformers (by batch size): {peers}; ratio "
                f"{seconds[best] / ours:.2f}; scores within {errors[None]:.2g} of its scores in "
                f"fp32 (its own: {errors[best]:.2g})",
                "1.5 times its best batch size or more",
                seconds[best] / ours >= 1.5,
            )


def _predict(
    settings: Any, papers: Any, batch_sizes: tuple[int, ...]
) -> tuple[dict[Any, float], dict[Any, Any], int]:
    """Return seconds and scores by the peer's batch size, with ours under None, and the tokens."""
    import numpy as np
    import torch

    from peerscope.core.chunks import chunks
    from peerscope.models.neural.batches import Collator
    from peerscope.models.neural.hardware import gpu_count
    from peerscope.models.neural.scoring import InferenceEngine
    from peerscope.models.neural.weights import find_weights

    collator = Collator(find_weights(MODEL).folder, settings)
    # Sorting spares the peer most of its padding.
    examples = sorted(collator.make_examples(papers), key=lambda example: len(example.tokens))
    engine, plain = InferenceEngine(collator, settings), _plain_predictor(collator, settings)
    group = len(examples) // 2
    # On one thread, processor time is the wall time of an idle machine.
    alone = torch.get_num_threads() == 1 and not gpu_count()
    clock = time.process_time if alone else time.perf_counter
    runs = {None: lambda part: [score for _, score in engine.predict_proba(part)]} | {
        size: lambda part, size=size: [s for batch in chunks(part, size) for s in plain(batch)]
        for size in batch_sizes
        if size <= group
    }
    for run in runs.values():  # The first pass reads the weights, and loads a GPU's kernels.
        run(examples if gpu_count() else examples[:1])
    seconds, scores = Counter(), {size: [] for size in runs}
    for part in chunks(examples, group):  # Taking turns evens out the machine's changes of speed.
        for size, run in runs.items():
            start = clock()
            scores[size] += run(part)
            seconds[size] += clock() - start
    tokens = sum(len(example.tokens) for example in examples)
    return seconds, {size: np.array(values) for size, values in scores.items()}, tokens


def _plain_predictor(collator: Any, settings: Any) -> Any:
    """Return transformers' forward pass, with left padding and logits for the last token only."""
    import torch
    import transformers

    from peerscope.core.attention import without_cudnn_attention
    from peerscope.models.neural.hardware import get_dtype, gpu_count

    folder, device = collator.architecture.folder, "cuda" if gpu_count() else "cpu"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="left")
    tokenizer.pad_token, (words, _) = tokenizer.eos_token, collator.prompter.verbalizer()
    dtype = get_dtype(settings.precision)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, use_kernels=False
    ).to(device)

    @torch.inference_mode()
    def predict(batch: list[Any]) -> list[float]:
        rows = {"input_ids": [example.tokens.tolist() for example in batch]}
        inputs = tokenizer.pad(rows, return_tensors="pt").to(device)
        with without_cudnn_attention():
            logits = model(**inputs, logits_to_keep=1, use_cache=False).logits[:, -1, words]
        return logits.float().view(len(batch), 2, -1).amax(2).softmax(1)[:, 1].tolist()

    return predict


def fine_tuning(workload: Workload, papers: Any, scratch: Path) -> None:
    from peerscope.models.neural.examples import ExampleFile
    from peerscope.models.neural.memory import estimate_cost
    from peerscope.models.neural.plan import TrainingPlan
    from peerscope.models.neural.settings import LaunchSettings

    batch_size, timed = workload.training_batch_size, slice(workload.warm_up_steps, None)
    settings = _settings("title_abstract_intro", "auto", batch_size)
    launch = LaunchSettings(ranks=1, gradient_checkpointing=False)
    plan = TrainingPlan(settings, launch, papers, scratch)
    stage, steps = plan.stages["finetune"], []
    plan.train("finetune", steps.extend)
    tokens, ours = (sum(step[name] for step in steps[timed]) for name in ("tokens", "seconds"))
    ExampleFile.write(stage.job.examples, stage.examples)
    peers = {}
    for size in sorted({1, batch_size // 2, batch_size}):
        gigabytes, *seconds = _run_peer(stage.job, size)
        peers[size] = sum(seconds[timed]), gigabytes
    ratio = min(seconds for seconds, _ in peers.values()) / ours
    figures = ", ".join(
        f"{tokens / seconds:,.0f} tokens/s, {gigabytes:.1f} GB ({size})"
        for size, (seconds, gigabytes) in peers.items()
    )
    report(
        f"Fine-tuning in {plan.settings.precision}, {len(papers)} papers, {tokens:,.0f} tokens: "
        f"{tokens / ours:,.0f} tokens/s, {steps[-1]['memory_gb']:.1f} GB (the dry run says "
        f"{estimate_cost(plan, stage).device_gb}); SFTTrainer (by batch size): {figures}; "
        f"ratio {ratio:.2f}",
        "1.9 times its best batch size or more",
        ratio >= 1.9,
    )


def _run_peer(job: Any, batch_size: int) -> list[float]:
    from peerscope.models.neural.launch import rank_environment

    start = [sys.executable, "-m", "torch.distributed.run", "--rdzv-backend=c10d"]
    start += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "--nproc-per-node=1"]
    process = subprocess.run(
        [*start, PEER, job.folder, str(batch_size)],
        env=rank_environment(job),
        capture_output=True,
        text=True,
    )
    if process.returncode:
        sys.exit(process.stderr)
    return [float(figure) for figure in process.stdout.splitlines()[-1].split()]


def _settings(text: str, precision: str, batch_size: int) -> Any:
    """Return settings that train as the peer does: all layers, on labels, with no validation."""
    from peerscope.models.neural.settings import ModelSettings

    return ModelSettings(
        model=MODEL,
        text=text,
        max_tokens=2048,
        precision=precision,
        loss="label",
        frozen_layers=0,
        validation={"share": 0},
        finetune={"epochs": 1, "batch_size": batch_size, "examples_per_step": batch_size},
    )


def _load_papers(count: int) -> Any:
    """Return the first papers of 2021, with their abstract, and with their whole introduction."""
    import pandas as pd

    from peerscope.documents.anonymise import anonymised_blocks
    from peerscope.documents.blocks import Part
    from peerscope.documents.excerpts import excerpts
    from peerscope.documents.markdown import parse_markdown

    [file] = (path for path in data.files() if path.name == "2021.jsonl.bz2")
    with bz2.open(file) as lines:
        texts = [json.loads(next(lines))["text"] for _ in range(count)]
    documents = [anonymised_blocks(parse_markdown(text)) for text in texts]
    papers = pd.DataFrame(map(excerpts, documents))
    abstracts = [
        "\n\n".join(block.text for block in blocks if block.part in (Part.FRONT, Part.ABSTRACT))
        for blocks in documents
    ]
    return papers.assign(abstract=abstracts, paper_id=papers.index, label=papers.index % 2)
