"""Hold a training stage's job together with its examples."""

from collections.abc import Sequence
from dataclasses import dataclass

from peerscope.models.neural.examples import Example
from peerscope.models.neural.job import DistributedJob


@dataclass(frozen=True, eq=False)
class TrainingStage:
    """A `TrainingStage` holds the job and the examples of pre-training or fine-tuning."""

    job: DistributedJob
    examples: Sequence[Example]
    validation_examples: Sequence[Example] = ()

    @property
    def steps(self) -> int:
        return self.job.stage_settings.steps(len(self.examples), self.job.launch.devices)
