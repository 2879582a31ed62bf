"""Running an erasure in idempotent steps, so that a later command can finish it after a crash."""

from dataclasses import dataclass

from peerscope.core.errors import InputError, WorkspaceError
from peerscope.core.workspace import Workspace
from peerscope.corpus.crawl.spool import Download
from peerscope.corpus.forgetting import outputs
from peerscope.corpus.forgetting.plan import ErasurePlan, Traces
from peerscope.corpus.record.store import Record


@dataclass(frozen=True)
class ErasureResult:
    """An `ErasureResult` says how much was erased, and what the user must still deal with."""

    item: str
    erased: int
    """The number of entries that this call erased from the record, the store of raw data."""
    models: list[str]
    """These models were trained on the item's paper, which can't be erased from their weights."""
    still_in: list[str]
    """These files still hold the item: they are the user's, or can't be read."""


def forget(workspace: Workspace, item: str) -> ErasureResult:
    """Erase a paper, review or comment. If it was erased before, scrub the outputs again."""
    record = Record(workspace)
    with workspace.lock("forget", "erasing an item"):
        if (finished := _resume(workspace, record)) and finished.item == item:
            return finished
        record.check_integrity()
        with record.snapshot() as snapshot:
            plan = ErasurePlan.for_item(snapshot, item)
            if not (plan.names or snapshot.is_forgotten(item)):
                raise InputError(f"The record has no note or paper with the id '{item}'.")
        plan.ids += outputs.sheet_codes(workspace, plan.ids)
        plan.models = outputs.find_trained_models(workspace, plan)
        plan.write(record.erasure_plan_path)
        return _run_plan(workspace, record, plan)


def finish_forgetting(workspace: Workspace) -> ErasureResult | None:
    """Finish an erasure that was interrupted, unless it is still running."""
    with workspace.try_lock("forget") as has_lock:
        return _resume(workspace, Record(workspace)) if has_lock else None


def _resume(workspace: Workspace, record: Record) -> ErasureResult | None:
    if not record.erasure_plan_path.exists():
        return None
    try:
        plan = ErasurePlan.read(record.erasure_plan_path)
    except (ValueError, TypeError):
        raise WorkspaceError(
            f"{record.erasure_plan_path} is damaged. Delete it, and repeat the last "
            "`peerscope forget`."
        ) from None
    return _run_plan(workspace, record, plan)


def _run_plan(workspace: Workspace, record: Record, plan: ErasurePlan) -> ErasureResult:
    traces = Traces(plan)
    try:
        with workspace.lock("tables", "deriving the tables"):
            erased, kept_files = record.erase(plan.names, plan.files)
            for venue in plan.names:
                for table in workspace.tables.glob(f"*/{venue}.parquet"):
                    table.unlink()
            outputs.clear_caches(workspace, set(plan.files) - kept_files, kept_files)
        for download in Download.find_leftovers(workspace.incoming):
            if any(file.paper == plan.item for file in download.files):
                download.discard()
        still_in = outputs.scrub_outputs(workspace, traces)
    except (OSError, WorkspaceError) as error:
        cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) else error
        raise WorkspaceError(
            f"Erasing {plan.item} is unfinished. {cause} Once that is mended, "
            f"`peerscope forget {plan.item}` finishes it."
        ) from error
    record.erasure_plan_path.unlink()
    return ErasureResult(plan.item, erased, plan.models, list(map(str, still_in)))
