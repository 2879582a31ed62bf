"""A variational autoencoder of a thread's two texts, whose prior is a linear structural model.

The latents follow z = z A + e, where e has a mean and a scale of each area's own. Reviewer latents
come before author latents. Some are pulled toward the concepts' weak labels, and the others are
free to hold whatever else the texts say, such as their topic.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from peerscope.evaluation.metrics import Floats

_HIDDEN, _BATCH, _RATE = 96, 256, 4e-3
_ACYCLIC = 20.0


@dataclass(frozen=True, eq=False)
class Sample:
    texts: tuple[Floats, Floats]
    """Vectors of the reviewer's text and of the authors', with columns of about unit size."""
    areas: NDArray[np.intp]
    concepts: tuple[Floats, Floats]
    """Standardised weak labels for each side; NaN where there is none."""

    def rows(self, at: NDArray[np.intp]) -> "Sample":
        (one, two), (first, second) = self.texts, self.concepts
        return Sample((one[at], two[at]), self.areas[at], (first[at], second[at]))


@dataclass(frozen=True)
class Settings:
    free: int = 4
    """Latents of each side that no concept claims."""
    supervision: float = 10.0
    sparsity: float = 0.05
    steps: int = 600
    dropout: float = 0.0


class _Mapping(nn.Module):
    """Linear, with a correction from one hidden layer."""

    def __init__(self, inputs: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.bent = nn.Sequential(
            nn.Linear(inputs, _HIDDEN), nn.SiLU(), nn.Dropout(dropout), nn.Linear(_HIDDEN, outputs)
        )

    def forward(self, values: Tensor) -> Tensor:
        mapped: Tensor = self.linear(values) + self.bent(values)
        return mapped


class CausalVae(nn.Module):
    def __init__(self, sample: Sample, areas: int, settings: Settings) -> None:
        super().__init__()
        named = [own.shape[1] for own in sample.concepts]
        self.sizes, self.settings = [n + settings.free for n in named], settings
        sides = [(x.shape[1], size) for x, size in zip(sample.texts, self.sizes, strict=True)]
        self.encoders = nn.ModuleList(_Mapping(x, 2 * z, settings.dropout) for x, z in sides)
        self.decoders = nn.ModuleList(_Mapping(z, x) for x, z in sides)
        self.text_noise = nn.ParameterList(torch.zeros(x) for x, _ in sides)
        total, first = sum(self.sizes), self.sizes[0]
        self.named = [*range(named[0]), *range(first, first + named[1])]
        """Where the concepts' latents are, the reviewer's first."""
        self.allowed = 1 - torch.eye(total)
        self.allowed[first:, :first] = 0
        self.weights = nn.Parameter(torch.zeros(total, total))
        self.area_means = nn.Parameter(torch.zeros(areas, total))
        self.area_noise = nn.Parameter(torch.zeros(areas, total))

    @classmethod
    def fit(cls, sample: Sample, areas: int, settings: Settings, seed: int) -> "CausalVae":
        texts, contexts = list(map(_tensor, sample.texts)), torch.as_tensor(sample.areas)
        labels = _tensor(np.hstack(sample.concepts))
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            model = cls(sample, areas, settings)
            optimiser = torch.optim.Adam(model.parameters(), _RATE, fused=True)
            schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, settings.steps)
            for _ in range(settings.steps):
                at = torch.randperm(len(labels))[:_BATCH]
                optimiser.zero_grad()
                model.loss([own[at] for own in texts], contexts[at], labels[at]).backward()
                optimiser.step()
                schedule.step()
        return model.eval()

    def loss(self, texts: list[Tensor], areas: Tensor, labels: Tensor) -> Tensor:
        """The negative evidence lower bound, with the penalties on edges and on missed labels."""
        means, log_variances = self._posterior(texts)
        drawn = means + torch.randn_like(means) * (log_variances / 2).exp()
        sides = zip(texts, drawn.split(self.sizes, 1), self.decoders, self.text_noise, strict=True)
        misfit = sum(
            (((decode(z) - x) ** 2 * (-noise).exp()).mean(0) + noise).sum() / 2
            for x, z, decode, noise in sides
        )
        edges = self.weights * self.allowed
        to_noise, noise = torch.eye(len(edges)) - edges, self.area_noise[areas]
        squares = (means @ to_noise - self.area_means[areas]) ** 2
        squares = squares + log_variances.exp() @ to_noise**2
        divergence = (squares * (-noise).exp() + noise - log_variances - 1).sum(1).mean() / 2
        divergence = divergence - torch.slogdet(to_noise)[1]
        cycles = torch.matrix_power(torch.eye(len(edges)) + edges**2 / 4, 4).trace() - len(edges)
        missed = (means[:, self.named] - labels.nan_to_num()) ** 2 * labels.isfinite()
        total: Tensor = (
            misfit
            + divergence
            + self.settings.sparsity * edges.abs().sum()
            + _ACYCLIC * cycles
            + self.settings.supervision * missed.sum(1).mean()
        )
        return total

    def latents(self, sample: Sample) -> Floats:
        """From the texts alone."""
        with torch.no_grad():
            return self._posterior(list(map(_tensor, sample.texts)))[0].double().numpy()

    def edges(self) -> Floats:
        """Among the concepts: from the row's to the column's."""
        edges: Floats = (self.weights * self.allowed).detach().double().numpy()
        return edges[self.named][:, self.named]

    def _posterior(self, texts: list[Tensor]) -> tuple[Tensor, Tensor]:
        halves = [encode(x).chunk(2, 1) for encode, x in zip(self.encoders, texts, strict=True)]
        means, log_variances = (torch.cat(own, 1) for own in zip(*halves, strict=True))
        return means, (log_variances - 2).clamp(-10, 4)


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
