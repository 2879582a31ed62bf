"""`forget`, in steps that can each be repeated, so that the next command can finish them."""

from dataclasses import dataclass

from peerscope.core.errors import InputError, WorkspaceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.crawl.spool import Parcel
from peerscope.corpus.forgetting.caches import clear_caches
from peerscope.corpus.forgetting.outputs import models_that_learnt, scrub_outputs, sheet_codes
from peerscope.corpus.forgetting.plan import Plan, Traces
from peerscope.corpus.record.store import Record


@dataclass(frozen=True)
class Forgotten:
    item: str
    erased: int
    """It counts the sightings that were erased now."""
    models: list[str]
    """These have learnt from the item's paper, and their weights can't unlearn it."""
    still_in: list[str]
    """These files still hold the item: they are the user's own, or can't be read."""


def forget(workspace: Workspace, item: str) -> Forgotten:
    """Erase an item. One that was erased before is looked for again in everything else."""
    record = Record(workspace)
    with workspace.lock("forget", "erasing an item"):
        if (finished := _finish(workspace, record)) and finished.item == item:
            return finished
        record.require_whole()
        with record.snapshot() as snapshot:
            plan = Plan.of(snapshot, item)
            if not (plan.names or snapshot.is_forgotten(item)):
                raise InputError(f"The record has no note or paper with the id '{item}'.")
        plan.ids += sheet_codes(workspace, plan.ids)
        plan.models = models_that_learnt(workspace, plan)
        plan.write(record.erasing)
        return _carry_out(workspace, record, plan)


def finish_forgetting(workspace: Workspace) -> Forgotten | None:
    """Finish an erasure that was interrupted, unless it is still running."""
    with workspace.unless_locked("forget") as is_ours:
        return _finish(workspace, Record(workspace)) if is_ours else None


def _finish(workspace: Workspace, record: Record) -> Forgotten | None:
    if not record.erasing.exists():
        return None
    try:
        plan = Plan.read(record.erasing)
    except (ValueError, TypeError):
        raise WorkspaceError(
            f"{record.erasing} is damaged. Delete it, and repeat the last `peerscope forget`."
        ) from None
    return _carry_out(workspace, record, plan)


def _carry_out(workspace: Workspace, record: Record, plan: Plan) -> Forgotten:
    traces = Traces(plan)
    try:
        with workspace.lock("tables", "deriving the tables"):
            erased, kept_files = record.erase(plan.names, plan.files)
            for venue in plan.names:
                for table in workspace.tables.glob(f"*/{venue}.parquet"):
                    table.unlink()
            clear_caches(workspace, set(plan.files) - kept_files, kept_files)
        for parcel in Parcel.left_in(workspace.incoming):
            if any(file.paper == plan.item for file in parcel.files):
                parcel.discard()
        still_in = scrub_outputs(workspace, traces)
    except (OSError, WorkspaceError) as error:
        cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) else error
        raise WorkspaceError(
            f"Erasing {plan.item} is unfinished. {cause} Once that is mended, "
            f"`peerscope forget {plan.item}` finishes it."
        ) from error
    record.erasing.unlink()
    return Forgotten(plan.item, erased, plan.models, list(map(str, still_in)))
