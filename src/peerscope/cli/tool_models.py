"""Refit and save the small model of `assess` or `advise`, for the command `models refit`."""

from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.cli.printing import show, show_json, show_wrapped

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus


def refit_tool_model(
    tool: str, corpus: "Corpus", train: str | None, output: Path | None, as_json: bool
) -> None:
    from peerscope.models.advice_model import AdviceModel, custom_advice_path
    from peerscope.tools.advise.refit import refit_advice_model
    from peerscope.tools.assess.draft_model import refit_path
    from peerscope.tools.assess.refit import refit_draft_model

    model = (refit_advice_model if tool == "advise" else refit_draft_model)(corpus, train)
    path = output or (custom_advice_path if tool == "advise" else refit_path)(corpus.workspace)
    model.write(path)
    if as_json:
        summary = model.model_dump(mode="json", exclude={"terms", "wording", "covariance"})
        show_json(summary | {"file": str(path)})
        return
    synthetic, venues = "SYNTHETIC " if model.synthetic else "", ", ".join(model.venues)
    if isinstance(model, AdviceModel):
        show_wrapped(
            f"Fitted on {model.rise.n:,} {synthetic}answered reviews of {venues}, and on the "
            f"decisions of {model.acceptance.n:,} papers. On held-out papers its AUC is "
            f"{model.rise.auc[0]:.3f} for a rise, and {model.acceptance.auc[0]:.3f} for acceptance "
            "from first ratings. Guidance that passed: "
            f"{', '.join(tip.choice for tip in model.guidance) or 'none'}."
        )
    else:
        auc = "{:.3f} ({:.3f} to {:.3f})".format(*model.auc)
        papers = f"{model.papers:,} {synthetic}papers of {venues}"
        show_wrapped(f"Fitted on {papers}. On held-out papers its AUC is {auc}.")
    show(f"Saved as {path}")
