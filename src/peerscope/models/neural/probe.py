"""Start an encoder's head from a ridge regression on its frozen states: a linear probe.

The last layer of a sentence encoder keeps little but the topic, and the lower ones keep how a text
is written. A few hundred steps of gradient descent don't find a good head on so many inputs.
"""

import math
import os

import torch
from torch import Tensor

from peerscope.core.chunks import chunks
from peerscope.models.neural.batches import Collator
from peerscope.models.neural.examples import ExampleFile
from peerscope.models.neural.hardware import gather_from_ranks, get_dtype, gpu_count
from peerscope.models.neural.job import DistributedJob
from peerscope.models.neural.network import Classifier

_PENALTIES = torch.logspace(1, 6, 21, dtype=torch.float64)


@torch.no_grad()
def fit_probe(job: DistributedJob, collator: Collator) -> dict[str, Tensor]:
    """Return the head's first weights. Every rank must call this, before ZeRO-3 is set up."""
    device = f"cuda:{os.environ['LOCAL_RANK']}" if gpu_count() else "cpu"
    network = Classifier(collator, job.settings, get_dtype(job.settings.precision))
    network.to(device).eval()
    file, ranks = ExampleFile(job.examples), job.launch.devices
    examples = sorted((file[at] for at in range(len(file))), key=lambda e: len(e.tokens))
    padded = range(torch.distributed.get_rank(), math.ceil(len(file) / ranks) * ranks, ranks)
    states = []
    for batch in chunks([examples[at % len(file)] for at in padded], job.micro_batch_size):
        inputs = {k: v.to(device) for k, v in collator(batch).items() if k != "lengths"}
        states.append(network.mean_states(**inputs))
    gathered = gather_from_ranks(torch.cat(states)).transpose(0, 1).flatten(0, 1)[: len(file)]
    slopes, intercept = fit_ridge(gathered.cpu(), torch.tensor([e.target for e in examples]))
    signs = torch.tensor([-0.5, 0.5])  # The score is the second output minus the first.
    return {"weight": signs[:, None] * slopes, "bias": signs * intercept}


def fit_ridge(inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the slopes and the intercept. Generalised cross-validation chooses the penalty."""
    means, deviations = inputs.mean(0), inputs.std(0)
    scales = deviations.clamp(min=deviations.median() / 2 + 1e-6)  # Some inputs hardly vary.
    scaled, centred = (inputs - means) / scales, targets - targets.mean()
    eigenvalues, basis = torch.linalg.eigh((scaled.T @ scaled).double())
    projected = basis.T @ (scaled.T @ centred).double()
    inverses = 1 / (eigenvalues + _PENALTIES[:, None])
    explained = (projected**2 * inverses * (2 - eigenvalues * inverses)).sum(1)
    spare = (len(targets) - 1 - (eigenvalues * inverses).sum(1)).clamp(min=1e-6)
    best = ((centred @ centred - explained) / spare**2).argmin()
    slopes = (basis @ (projected * inverses[best])).float() / scales
    return slopes, targets.mean() - means @ slopes
