"""Choose the papers that a sheet is about: a chair's own, and only those still to be decided."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from peerscope.core.errors import InputError
from peerscope.core.text import count
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import describe_venue
from peerscope.corpus.phases import LATEST
from peerscope.tools.triage.paper_list import read_paper_list

FORUM = "https://openreview.net/forum?id="
_FORUM_ID = r"[\w-]{8,14}"
_UNDECIDED_IN_A_PAST_VENUE = 0.01
"""Public data lacks a few decisions of most years. That doesn't make those years current."""
_IDS_NAMED = 20


@dataclass(frozen=True, eq=False)
class Scope:
    papers: pd.DataFrame
    """The `paper_id`, `number`, `title`, `area` and `url` of each paper of the sheet."""
    is_selection: bool
    areas: list[str]
    """These are the full names of the areas that were asked for."""
    left_out: dict[str, int]
    unknown: list[str]
    """These entries of the chair's list name no paper of the venue."""
    accepted: set[str] | None
    """The accepted papers, if the whole venue is decided and so serves as a back-test."""
    notes: list[str]


def choose_scope(
    corpus: Corpus, venue: str, paper_list: Path | None = None, areas: Sequence[str] = ()
) -> Scope:
    """Return the venue's open papers that are in the file `paper_list` and in one of `areas`."""
    papers = _load_papers(corpus, venue)
    is_past = _is_past(corpus, venue, papers)
    accepted = set(papers["paper_id"][papers["label"] == "accept"]) if is_past else None
    reasons = pd.Series("", papers.index).case_when(
        [
            (papers["label"] == "desk_reject", "desk-rejected"),
            (papers["withdrawn"].fillna(False).astype(bool), "withdrawn"),
            ((papers["label"] != "undecided") & (not is_past), "already decided"),
        ]
    )
    names = [_find_area(area, papers["area"], venue) for area in areas]
    papers = papers[papers["area"].isin(names)] if names else papers
    unknown, notes = list[str](), list[str]()
    if paper_list:
        numbers = _load_numbers(corpus, venue)
        listed = read_paper_list(paper_list, venue, numbers)
        papers, unknown = papers[papers["paper_id"].isin(listed.paper_ids)], listed.unknown
        if unknown:
            notes.append(
                f"These entries of {paper_list.name} are not in {venue}: {_name(unknown)}."
            )
        for reason, ids in papers["paper_id"].groupby(reasons):
            if reason:
                notes.append(f"These papers of {paper_list.name} are {reason}: {_name(list(ids))}.")
    reasons = reasons[papers.index]
    left_out = {str(reason): int(n) for reason, n in reasons.value_counts().items() if reason}
    if (reasons != "").all():
        why = ", ".join(f"{count(n, 'paper')} {reason}" for reason, n in left_out.items())
        raise InputError(f"No paper is left to triage: {why or 'none is in both list and area'}.")
    kept = papers.loc[reasons == "", ["paper_id", "number", "title", "area"]]
    kept = kept.assign(url=forum_urls(corpus, venue, kept["paper_id"]))
    return Scope(kept, bool(paper_list or names), names, left_out, unknown, accepted, notes)


def forum_urls(corpus: Corpus, venue: str, ids: "pd.Series[str]") -> "pd.Series[str]":
    """Return the papers' addresses. Simulated papers, and those named by a file, have none."""
    is_real = not corpus.venue_facts(venue)["synthetic"].item()
    is_hosted = is_real and bool(describe_venue(venue, corpus.workspace.settings).group)
    return (FORUM + ids).where(ids.str.fullmatch(_FORUM_ID) & is_hosted)


def _load_papers(corpus: Corpus, venue: str) -> pd.DataFrame:
    papers = corpus.visible("papers", venue, ["paper_id", "number", "title", "area"])
    outcomes = corpus.view(LATEST, venue).outcomes[["paper_id", "label", "withdrawn"]]
    return papers.merge(outcomes)


def _load_numbers(corpus: Corpus, venue: str) -> dict[str, int | None]:
    papers = corpus.visible("papers", venue, ["paper_id", "number"])
    return {p: None if pd.isna(n) else int(n) for p, n in papers.itertuples(index=False)}


def _is_past(corpus: Corpus, venue: str, papers: pd.DataFrame) -> bool:
    """Return whether the venue is decided. Papers that nobody rated don't count."""
    rated = papers[papers["paper_id"].isin(corpus.view(LATEST, venue).review_ratings["paper_id"])]
    papers = rated if len(rated) else papers
    labels = papers["label"][~papers["label"].isin(["withdrawn", "desk_reject"])]
    is_over = corpus.venue_facts(venue)["decision"].item() < pd.Timestamp.now("UTC")
    return bool((labels == "undecided").mean() <= (_UNDECIDED_IN_A_PAST_VENUE if is_over else 0))


def _find_area(words: str, areas: "pd.Series[str]", venue: str) -> str:
    """Return the area with this name, or else the only one whose name contains these words."""
    if not (names := sorted(areas.dropna().unique())):
        raise InputError(
            f"The workspace has no areas for {venue}. Use --papers with a list of ids."
        )
    wanted = " ".join(html.unescape(words).casefold().split())
    matches = [name for name in names if name.casefold() == wanted]
    matches = matches or [name for name in names if wanted in name.casefold()]
    if len(matches) == 1:
        return str(matches[0])
    listing = "".join(f"\n  {name}" for name in matches or names)
    if matches:
        raise InputError(f"'{words}' fits {len(matches)} areas of {venue}. Name one:{listing}")
    raise InputError(f"'{words}' is no area of {venue}. It has:{listing}")


def _name(entries: list[str]) -> str:
    more = f" and {len(entries) - _IDS_NAMED:,} more" if entries[_IDS_NAMED:] else ""
    return ", ".join(entry[:60] for entry in entries[:_IDS_NAMED]) + more
