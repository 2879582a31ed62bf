"""Compare fine-tuning and prediction with trl and plain transformers, on a GPU if there is one."""

import bz2
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import data
from measure import report

PAPERS, BATCH = 12, 4
PEER = Path(__file__).with_name("trl_peer.py")


def training(scratch: Path) -> None:
    data.require()
    from peerscope import load_recipe
    from peerscope.models.neural.job import DistributedJob
    from peerscope.models.neural.memory import estimate_cost
    from peerscope.models.neural.plan import TrainingPlan

    stage = {"finetune.batch_size": BATCH, "finetune.examples_per_step": BATCH}
    overrides = {"max_tokens": 2048, "pretrain.epochs": 0, "launch.ranks": 1}
    recipe, papers = load_recipe("small", stage | overrides), _load_papers()
    training_plan = TrainingPlan(recipe, recipe.launch, papers, scratch)
    training_stage, steps = training_plan.stages["finetune"], []
    training_plan.train("finetune", steps.extend)
    cost = estimate_cost(training_plan, training_stage)
    ours = sum(step["seconds"] for step in steps), steps[-1]["memory_gb"]
    _compare(
        "Fine-tuning", "SFTTrainer", ours, training_stage.job, training_stage.examples, cost.tokens
    )
    print(f"The dry run's estimate of that memory: {cost.device_gb} GB")

    training_plan.predict(training_stage.examples)
    [job] = (DistributedJob.read(folder) for folder in scratch.glob("predict-*"))
    last = json.loads(job.metrics.read_bytes().splitlines()[-1])
    ours = last["seconds"], last["memory_gb"]
    _compare("Prediction", "transformers", ours, job, training_stage.examples, cost.tokens)


def _compare(
    task: str, peer: str, ours: tuple[float, float], job: Any, examples: Any, tokens: int
) -> None:
    from peerscope.models.neural.examples import ExampleFile

    ExampleFile.write(job.examples, examples)
    for size in (BATCH, 1):
        seconds, gigabytes = _run_peer(job, size)
        figure = (
            f"{task} of {len(examples)} papers, {tokens:,} tokens, in batches of {BATCH}: "
            f"{tokens / ours[0]:,.0f} tokens/s, {ours[1]:.2f} GB; {peer} in batches of {size}: "
            f"{tokens / seconds:,.0f} tokens/s, {gigabytes:.2f} GB; ratio {seconds / ours[0]:.2f}"
        )
        if size == BATCH:
            meets_target = seconds / ours[0] >= 1.25 and ours[1] < gigabytes
            report(figure, "a ratio of 1.25 or more, with less memory", meets_target)
        else:
            print(figure, flush=True)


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


def _load_papers() -> Any:
    """Return the first papers of 2021, with their title, abstract and whole introduction."""
    import pandas as pd

    from peerscope.documents.anonymise import anonymised_blocks
    from peerscope.documents.excerpts import excerpts
    from peerscope.documents.markdown import parse_markdown

    [file] = (path for path in data.files() if path.name == "2021.jsonl.bz2")
    with bz2.open(file) as lines:
        texts = [json.loads(next(lines))["text"] for _ in range(PAPERS)]
    papers = pd.DataFrame(excerpts(anonymised_blocks(parse_markdown(text))) for text in texts)
    return papers.assign(paper_id=range(PAPERS), label=papers.index % 2)
