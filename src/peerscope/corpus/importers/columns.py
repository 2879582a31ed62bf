"""Which column of a table plays which role."""

from collections.abc import Collection, Mapping

from peerscope.readers.table import column_key

# For each role, its usual column names, the most telling first.
ALIASES: dict[str, tuple[str, ...]] = {
    "paper_id": (
        *("forum_id", "forumid", "forum", "openreview_id", "open_review_id", "url_id"),
        *("paper_id", "paperid", "submission_id", "id"),
    ),
    "url": ("url", "forum_url", "link", "site"),
    "title": ("title", "paper_title"),
    "file": ("file", "filename", "file_name", "path", "file_path", "folder"),
    "decision": ("decision", "final_decision"),
    "label": ("label", "status", "accepted", "outcome"),
    "withdrawn": ("withdrawn", "withdraw"),
    "venue": ("venue", "conference"),
    "year": ("year",),
    "abstract": ("abstract",),
    "keywords": ("keywords",),
    "area": ("primary_area", "area", "topic"),
    "authors": ("authors", "author"),
    "n_authors": ("n_authors", "num_authors"),
    "text": ("full_text", "markdown", "text"),
    "review_id": ("review_id",),
    "modified": ("tmdate",),
    "ratings": (
        *("ratings", "rating", "recommendation", "scores", "score", "recommendations"),
        *("review_ratings", "review_scores", "reviewer_ratings", "reviewer_scores"),
        *("review_rating", "review_score"),
    ),
    "confidences": ("confidences", "confidence", "reviewer_confidence", "review_confidence"),
}
IDENTIFYING = ("paper_id", "url", "title", "file")


def usual_names() -> list[str]:
    """Every alias, led by the first one of each role."""
    ranked = [(rank, name) for names in ALIASES.values() for rank, name in enumerate(names)]
    return [name for _, name in sorted(ranked, key=lambda pair: pair[0])]


def assign_roles(columns: Collection[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """The column of each role: the one that `mapping` names, or else one with a usual name."""
    named = {role: column_key(name) for role, name in mapping.items()}
    roles = {role: column for role, column in named.items() if column}
    for role, aliases in ALIASES.items():
        free = [name for name in aliases if name in columns and name not in named.values()]
        if free and role not in named:
            roles[role] = free[0]
    if "text" not in named and roles.keys() & {"review_id", "ratings"}:
        roles.pop("text", None)  # Beside a rating, it is a review's text and not the paper's.
    if "title" not in named and {"review_id", "paper_id"} <= roles.keys():
        roles.pop("title", None)
    return roles
