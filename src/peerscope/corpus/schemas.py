"""The derived tables' columns. They are public: add to them, never change one."""

from typing import Any

import pandas as pd
import pyarrow as pa

from peerscope.corpus.review_fields import REVIEW_PARTS, REVIEW_SCORES

Row = dict[str, Any]

_TEXT, _INT, _REAL, _FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
_TIME = pa.timestamp("ms", tz="UTC")
_PAPER = {"venue": _TEXT, "paper_id": _TEXT}
_PHASE = {"phase": _TEXT, "phase_basis": _TEXT}
_DATING = {"written_at": _TIME, "seen_at": _TIME, **_PHASE, "source": _TEXT}
PAPER_FIELDS = {
    "title": _TEXT,
    "abstract": _TEXT,
    "keywords": _TEXT,
    "area": _TEXT,
    "n_authors": _INT,
}
OUTCOME_FIELDS = {
    "decision": _TEXT,
    "tier": _TEXT,
    "accepted": _FLAG,
    "decision_inferred": _FLAG,
    "decision_source": _TEXT,
    "withdrawn": _FLAG,
}
_POST = {"reviewer": _TEXT, "created_at": _TIME, "title": _TEXT, "text": _TEXT}
_REVIEW = {
    **_PAPER,
    "review_id": _TEXT,
    "version": _INT,
    "number": _INT,
    **_POST,
    **dict.fromkeys(REVIEW_SCORES, _REAL),
    **_DATING,
    "visibility": _TEXT,
    **dict.fromkeys(REVIEW_PARTS, _TEXT),
}
_COMMENT = {
    **_PAPER,
    "comment_id": _TEXT,
    "version": _INT,
    "kind": _TEXT,
    "reply_to": _TEXT,
    "review_id": _TEXT,
    "role": _TEXT,
    **_POST,
    **_DATING,
    "visibility": _TEXT,
}
_FILE = {
    **_PAPER,
    "version": _INT,
    "sha256": _TEXT,
    "format": _TEXT,
    "bytes": _INT,
    "cut_after_references": _FLAG,
    **_DATING,
}

VIEW_PAPERS = pa.schema({**_PAPER, **PAPER_FIELDS, **_PHASE})
DOCUMENTS = pa.schema(
    {**_FILE, "title": _TEXT, "pages": _INT, "cues": _TEXT, "hidden_words": _INT, "error": _TEXT}
)
FROM_RECORD = {
    name: pa.schema(columns)
    for name, columns in {
        "venues": {
            "venue": _TEXT,
            "review": _TIME,
            "discussion": _TIME,
            "decision": _TIME,
            "scale": _TEXT,
            "synthetic": _FLAG,
            "double_blind": _FLAG,
            "scores_frozen": _FLAG,
            "accept_from": _REAL,
        },
        "sources": {"venue": _TEXT, "source": _TEXT, "origin": _TEXT, "licence": _TEXT},
        "papers": {
            **_PAPER,
            "number": _INT,
            **PAPER_FIELDS,
            **_PHASE,
            **OUTCOME_FIELDS,
            "visibility": _TEXT,
        },
        "paper_versions": {**_PAPER, "version": _INT, **PAPER_FIELDS, **_DATING},
        "reviews": _REVIEW,
        "earlier_reviews": _REVIEW,
        "comments": _COMMENT,
        "earlier_comments": _COMMENT,
        "ratings": {
            **_PAPER,
            "step": _INT,
            "review_id": _TEXT,
            "position": _INT,
            "rating": _REAL,
            "confidence": _REAL,
            "kind": _TEXT,
            **_DATING,
        },
        "review_ratings": {
            **_PAPER,
            "review_id": _TEXT,
            "rating_first": _REAL,
            "rating_final": _REAL,
            "paired_by": _TEXT,
        },
        "threads": {
            **_PAPER,
            "review_id": _TEXT,
            "rating_initial": _REAL,
            "rating_latest": _REAL,
            "confidence_initial": _REAL,
            "confidence_latest": _REAL,
            "n_author_replies": _INT,
            "n_reviewer_replies": _INT,
        },
        "files": _FILE,
        "notices": {"venue": _TEXT, "kind": _TEXT, "item": _TEXT, "detail": _TEXT},
    }.items()
}
"""The tables that come straight from the record. `documents` and `features` need parsing."""


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Integers and flags stay what they are beside nulls."""
    nullable = {_INT: pd.Int64Dtype(), _FLAG: pd.BooleanDtype()}
    frame: pd.DataFrame = table.to_pandas(types_mapper=nullable.get)
    return frame
