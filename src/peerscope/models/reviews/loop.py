"""Train one of the small networks in this process, and keep its best validated weights."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from peerscope.core import progress
from peerscope.core.chunks import chunks
from peerscope.core.errors import TrainingError
from peerscope.evaluation.cross_validation import Indices
from peerscope.evaluation.metrics import Floats
from peerscope.models.neural.hardware import resolve_precision
from peerscope.models.neural.validation import Validation
from peerscope.models.reviews.networks import Papers, ReviewNetwork
from peerscope.models.reviews.scorer import TrainingHistory
from peerscope.models.reviews.settings import ReviewSettings

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_REVIEWS_PER_BATCH, _LEARNING_RATE, _WARMUP_SHARE, _VALIDATIONS = 32, 3e-3, 0.05, 6
_MIN_EPOCHS, _MAX_EPOCHS, _MIN_STEPS = 2, 20, 300


def train_network(
    network: ReviewNetwork,
    papers: Papers,
    targets: Floats,
    validation_idx: Indices,
    settings: ReviewSettings,
    *,
    is_binary: bool = False,
) -> TrainingHistory:
    """Train in place, with a learning rate that decays linearly, and keep the best weights.

    The loss is the squared error, and the best weights rank the validation set best. With
    `is_binary`, the outputs are log-odds, and the best weights have the lowest log loss.
    """
    train_idx = np.setdiff1d(np.arange(len(papers)), validation_idx)
    batch_size = max(round(_REVIEWS_PER_BATCH / np.mean(list(map(len, papers)))), 1)
    batches = _draw_batches(train_idx, batch_size, settings)
    rate, warmup = settings.learning_rate or _LEARNING_RATE, _WARMUP_SHARE * len(batches)
    optimizer = torch.optim.AdamW(network.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warmup, 1 - step / len(batches))
    )
    compute_loss = binary_cross_entropy_with_logits if is_binary else mse_loss
    truth = torch.tensor(targets, dtype=torch.float32)
    uses_bf16 = network.gains_from_bf16 and resolve_precision("auto") == "bf16"
    stretches = chunks(batches, math.ceil(len(batches) / _VALIDATIONS))
    steps, step, best_merit = list[dict[str, float]](), 0, -math.inf
    with progress.bar("Training, in steps", len(batches)) as advance:
        for stretch in stretches:
            losses = []
            for rows in stretch:
                with torch.autocast(DEVICE, torch.bfloat16, uses_bf16):
                    outputs = network.train()([papers[row] for row in rows])
                loss = compute_loss(outputs[:, 0].float(), truth[rows].to(DEVICE))
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
                optimizer.step()
                schedule.step()
                losses.append(loss.item())
                advance(1)
            step += len(stretch)
            scores = run_network(network, [papers[row] for row in validation_idx])[:, 0]
            error = compute_loss(torch.from_numpy(scores).float(), truth[validation_idx]).item()
            if not math.isfinite(error):
                raise TrainingError("The training diverged. Lower --learning-rate.")
            result = Validation.measure(step, scores, targets[validation_idx], len(stretches))
            figures = {"validation_loss": error, "validation_spearman": result.spearman}
            steps.append({"step": step, "loss": float(np.mean(losses)), **figures})
            if (merit := -error if is_binary else result.spearman) >= best_merit:
                best, best_merit, weights = result, merit, copy.deepcopy(network.state_dict())
    network.load_state_dict(weights)
    return TrainingHistory(steps, best)


def run_network(network: ReviewNetwork, papers: Papers) -> Floats:
    """Return the outputs, with the shape (papers, outputs)."""
    network.eval()
    with torch.inference_mode():
        outputs = [network(batch) for batch in chunks(papers, _REVIEWS_PER_BATCH)]
    return torch.cat(outputs).double().cpu().numpy()


def _draw_batches(rows: Indices, size: int, settings: ReviewSettings) -> Sequence[list[int]]:
    """Return all batches in order. By default, a small train set is repeated for more epochs."""
    per_epoch, rng = math.ceil(len(rows) / size), np.random.default_rng(settings.seed)
    epochs = settings.epochs or float(np.clip(_MIN_STEPS / per_epoch, _MIN_EPOCHS, _MAX_EPOCHS))
    shuffles = (rng.permutation(rows).tolist() for _ in range(math.ceil(epochs)))
    batches = [batch for order in shuffles for batch in chunks(order, size)]
    return batches[: math.ceil(epochs * per_epoch)]
