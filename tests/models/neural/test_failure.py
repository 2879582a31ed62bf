"""Whichever rank the launcher notices first, the one that died first is named."""

import pytest
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError, ProcessFailure

from neural_helpers import make_plan, papers
from peerscope.models.neural.launch import diagnose_failure, record_error

CLOSING = "Sending process {} closing signal SIGTERM"
FORCING = "Unable to shutdown process {} via 15, forcefully exiting via 9"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    job = make_plan(tmp_path_factory.mktemp("failure"), papers(4)).stages["finetune"].job
    record_error(job, 0, RuntimeError("gloo: Connection reset by peer"))
    return job


@pytest.mark.parametrize(
    ("statuses", "sent", "cause"),
    [
        ((1, -9), [], "Rank 1 was ended by SIGKILL"),
        ((1, -9), [CLOSING.format(101)], "Rank 1 was ended by SIGKILL"),
        ((-15, -9), [CLOSING.format(100)], "Rank 1 was ended by SIGKILL"),
        ((-6, -11), [], "Rank 1 was ended by SIGSEGV"),
        ((-15, -15), [CLOSING.format(100)], "Rank 1 was ended by SIGTERM"),
        ((1, -15), [CLOSING.format(101)], "Rank 0: RuntimeError: gloo"),
        ((1, -9), [CLOSING.format(101), FORCING.format(101)], "Rank 0: RuntimeError: gloo"),
    ],
)
def test_the_cause_is_not_a_rank_that_waited_or_that_the_launcher_ended(job, statuses, sent, cause):
    failures = {
        rank: ProcessFailure(rank, 100 + rank, status, "") for rank, status in enumerate(statuses)
    }
    job.log.write_text("\n".join([*sent, str(ChildFailedError("rank", failures))]))
    assert str(diagnose_failure(job, 1)).startswith(f"Fine-tuning failed. {cause}")
