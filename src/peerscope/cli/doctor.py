"""Define `doctor`, the command that checks a deployment before a cycle depends on it."""

from typing import Annotated

import typer

from peerscope.cli.loading import open_corpus
from peerscope.cli.options import EXIT_SOME_FAILED, Json, Workspace
from peerscope.cli.printing import show, show_json, show_wrapped
from peerscope.core import progress
from peerscope.core.text import count

_INDENT = 18


def doctor(
    venue: Annotated[
        str | None, typer.Argument(help="By default, the year that `up` would crawl now.")
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Check that this machine can follow a review cycle, and say what to mend.

    It checks the OpenReview login, the venue's form and dates, the download quota, the disk, both
    servers, the alerts and the GPU. It makes about six requests, one of them for a PDF, and stores
    no data. It exits with 1 if it finds a problem.

    \b
    Examples:
      peerscope doctor
      peerscope doctor iclr2027
    """
    corpus = open_corpus(workspace)

    from peerscope.corpus.cycle.checkup import Checkup
    from peerscope.corpus.cycle.watch import Watch
    from peerscope.corpus.families import group_id
    from peerscope.flows import doctor as local

    opened = corpus.workspace
    group = group_id(venue or Watch(corpus).venues[0].group, opened.settings)
    progress.say(f"Checking {group} and this machine")
    checks = (checkup := Checkup(opened, group)).checks()
    checks += [local.check_disk(opened, checkup.estimate), local.check_prefect(opened)]
    checks += [local.check_mlflow(opened), local.check_alerts(), local.check_gpu(opened)]
    problems, warnings = (
        sum(c.status == status for c in checks) for status in ("problem", "warning")
    )
    if as_json:
        show_json({"venue": group, "checks": checks})
    else:
        for check in checks:
            status = check.status.upper() if check.status == "problem" else check.status
            start = f"{check.name:<9}{status:<{_INDENT - 9}}"
            show_wrapped(f"{start}{check.message} {check.remedy}".rstrip(), hang=" " * _INDENT)
        show(f"\nThe checks found {count(problems, 'problem')} and {count(warnings, 'warning')}.")
    raise typer.Exit(EXIT_SOME_FAILED if problems else 0)
