"""Make up papers with planted signals, and small recipes to train on them."""

import json
import random

import pandas as pd
from PIL import Image

from helpers import unique_text
from peerscope import load_recipe
from peerscope.models.neural.plan import TrainingPlan

FIGURES = {"images": "figures", "pretrain.epochs": 0}
ARCHITECTURES = {
    "qwen3": {},
    "qwen2.5-vl": FIGURES,
    "gemma3": FIGURES,
    "dinov2": FIGURES | {"text": "none", "head": "linear", "train_vision": True},
}


def papers(count, seed=0, folder=None):
    """Return papers whose label shows in one word, or with `folder` only in their figures."""
    rng, rows = random.Random(seed), []
    for n in range(count):
        words = unique_text(f"{seed}/{n}", rng.randint(8, 40)).split()
        figures = []
        if folder is None:
            words.insert(rng.randrange(len(words)), "splendid" if n % 2 else "dreary")
        for at in range(1 + (n % 3 > 0) if folder else 0):
            strong, weak = rng.randint(180, 255), rng.randint(0, 80)
            colour = (strong, weak, weak) if n % 2 else (weak, weak, strong)
            figures.append(str(folder / f"{seed}-{n}-{at}.png"))
            Image.new("RGB", (rng.randint(50, 120), 60), colour).save(figures[-1])
        text = " ".join(words)
        rows.append((f"p{seed}-{n}", n % 2, text, tuple(figures), "submission"))
    columns = ["paper_id", "label", "title_abstract_intro", "first_figures", "phase"]
    return pd.DataFrame(rows, columns=columns)


def recipe(architecture="qwen3", **changes):
    """Return the preset `tiny` with overrides, in whose names two underscores stand for a dot."""
    overrides = {key.replace("__", "."): value for key, value in changes.items()}
    plain = {"model": f"random:{architecture}", "pretrain.epochs": 0, "validation.share": 0}
    return load_recipe("tiny", plain | ARCHITECTURES[architecture] | overrides)


def make_plan(root, training, architecture="qwen3", **changes):
    settings = recipe(architecture, **changes)
    return TrainingPlan(settings, settings.launch, training, root)


def losses(stage):
    return [json.loads(line)["loss"] for line in stage.job.metrics.read_text().splitlines()]
