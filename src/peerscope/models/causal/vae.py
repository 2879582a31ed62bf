"""A variational autoencoder, whose prior is a linear structural model, encodes a thread's texts.

The latents follow z = z A + e, where the research area sets e's mean and scale. Reviewer latents
come before author latents. Some are pulled toward the concepts' weak labels, and the others are
free to hold whatever else the texts say, such as their topic. A thread is a review and its replies.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from peerscope.evaluation.metrics import Floats

_HIDDEN, _BATCH, _LEARNING_RATE = 96, 256, 4e-3
_CYCLE_PENALTY = 20.0


@dataclass(frozen=True, eq=False)
class VaeData:
    """It holds threads as arrays. Each pair has the reviewer's array, and then the authors'."""

    texts: tuple[Floats, Floats]
    """The texts are vectors whose columns have about unit variance."""
    areas: NDArray[np.intp]
    concepts: tuple[Floats, Floats]
    """The concepts are standardised weak labels, with NaN where there is none."""

    def take(self, rows: NDArray[np.intp]) -> "VaeData":
        texts, concepts = ((pair[0][rows], pair[1][rows]) for pair in (self.texts, self.concepts))
        return VaeData(texts, self.areas[rows], concepts)


@dataclass(frozen=True)
class VaeSettings:
    """Each text has `free` latents of no concept. The label loss is weighted by `supervision`."""

    free: int = 4
    supervision: float = 10.0
    sparsity: float = 0.05
    steps: int = 600
    dropout: float = 0.0


class _Mapping(nn.Module):
    """It is a linear map plus a correction from one hidden layer."""

    def __init__(self, inputs: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.hidden = nn.Sequential(
            nn.Linear(inputs, _HIDDEN), nn.SiLU(), nn.Dropout(dropout), nn.Linear(_HIDDEN, outputs)
        )

    def forward(self, values: Tensor) -> Tensor:
        mapped: Tensor = self.linear(values) + self.hidden(values)
        return mapped


class CausalVae(nn.Module):
    """It has an encoder and a decoder for each text. `concept_idx` locates the concept latents."""

    def __init__(self, data: VaeData, areas: int, settings: VaeSettings) -> None:
        super().__init__()
        n_concepts = [labels.shape[1] for labels in data.concepts]
        self.latent_sizes, self.settings = [n + settings.free for n in n_concepts], settings
        dims = [(x.shape[1], z) for x, z in zip(data.texts, self.latent_sizes, strict=True)]
        self.encoders = nn.ModuleList(_Mapping(x, 2 * z, settings.dropout) for x, z in dims)
        self.decoders = nn.ModuleList(_Mapping(z, x) for x, z in dims)
        self.text_noise = nn.ParameterList(torch.zeros(x) for x, _ in dims)
        total, first = sum(self.latent_sizes), self.latent_sizes[0]
        self.concept_idx = [*range(n_concepts[0]), *range(first, first + n_concepts[1])]
        self.allowed = 1 - torch.eye(total)
        self.allowed[first:, :first] = 0
        self.weights = nn.Parameter(torch.zeros(total, total))
        self.area_means = nn.Parameter(torch.zeros(areas, total))
        self.area_noise = nn.Parameter(torch.zeros(areas, total))

    @classmethod
    def fit(cls, data: VaeData, areas: int, settings: VaeSettings, seed: int) -> "CausalVae":
        texts, area_ids = list(map(_tensor, data.texts)), torch.as_tensor(data.areas)
        labels = _tensor(np.hstack(data.concepts))
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            model = cls(data, areas, settings)
            optimiser = torch.optim.Adam(model.parameters(), _LEARNING_RATE, fused=True)
            schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, settings.steps)
            for _ in range(settings.steps):
                batch = torch.randperm(len(labels))[:_BATCH]
                optimiser.zero_grad()
                model.loss([x[batch] for x in texts], area_ids[batch], labels[batch]).backward()
                optimiser.step()
                schedule.step()
        return model.eval()

    def loss(self, texts: list[Tensor], areas: Tensor, labels: Tensor) -> Tensor:
        """Return the negative ELBO, plus penalties on edges, cycles and errors in the labels."""
        means, log_variances = self._posterior(texts)
        samples = means + torch.randn_like(means) * (log_variances / 2).exp()
        codes = samples.split(self.latent_sizes, 1)
        per_text = zip(texts, codes, self.decoders, self.text_noise, strict=True)
        reconstruction = sum(
            (((decode(z) - x) ** 2 * (-noise).exp()).mean(0) + noise).sum() / 2
            for x, z, decode, noise in per_text
        )
        edges = self.weights * self.allowed
        to_noise, noise = torch.eye(len(edges)) - edges, self.area_noise[areas]
        squares = (means @ to_noise - self.area_means[areas]) ** 2
        squares = squares + log_variances.exp() @ to_noise**2
        divergence = (squares * (-noise).exp() + noise - log_variances - 1).sum(1).mean() / 2
        divergence = divergence - torch.slogdet(to_noise)[1]
        cycles = torch.matrix_power(torch.eye(len(edges)) + edges**2 / 4, 4).trace() - len(edges)
        errors = (means[:, self.concept_idx] - labels.nan_to_num()) ** 2 * labels.isfinite()
        total: Tensor = (
            reconstruction
            + divergence
            + self.settings.sparsity * edges.abs().sum()
            + _CYCLE_PENALTY * cycles
            + self.settings.supervision * errors.sum(1).mean()
        )
        return total

    def latents(self, data: VaeData) -> Floats:
        """Return each thread's posterior means, which depend on its texts alone."""
        with torch.no_grad():
            return self._posterior(list(map(_tensor, data.texts)))[0].double().numpy()

    def edges(self) -> Floats:
        """Return the weights of the edges between concepts, from the row's to the column's."""
        edges: Floats = (self.weights * self.allowed).detach().double().numpy()
        return edges[self.concept_idx][:, self.concept_idx]

    def _posterior(self, texts: list[Tensor]) -> tuple[Tensor, Tensor]:
        halves = [encode(x).chunk(2, 1) for encode, x in zip(self.encoders, texts, strict=True)]
        means, log_variances = (torch.cat(pair, 1) for pair in zip(*halves, strict=True))
        return means, (log_variances - 2).clamp(-10, 4)


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
