"""Ten qualities of a thread, each from 1 to 5: seven of the authors, three of the reviewer."""

OF_AUTHORS = (
    "clarity",
    "directness",
    "attitude",
    "author_openness",
    "evidence",
    "rigor",
    "de_escalation",
)
OF_REVIEW = ("review_quality", "concern_severity")
OPENNESS = "reviewer_openness"
"""It reads the reviewer's reply, which tells the outcome. Nothing predicts or adjusts with it."""
SUBSCORES = (*OF_AUTHORS, "review_quality", OPENNESS, "concern_severity")
PROXIES = "proxies"
