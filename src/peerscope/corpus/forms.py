"""A venue's own names for its notes and fields, as its group on API v2 states them."""

from collections.abc import Mapping
from typing import Any, Self

from peerscope.core.config import Config


class Form(Config):
    """Each is tried first. The names that ICLR has used need no mention."""

    review_name: str | None = None
    review_rating: str | None = None
    review_confidence: str | None = None
    meta_review_name: str | None = None
    decision_name: str | None = None
    decision_field_name: str | None = None
    accept_decision_options: tuple[str, ...] = ()
    submission_venue_id: str | None = None
    withdrawn_venue_id: str | None = None
    desk_rejected_venue_id: str | None = None
    rejected_venue_id: str | None = None

    @classmethod
    def of_group(cls, content: Mapping[str, Any]) -> Self:
        """A value of an unexpected type is left out: it must not stop a snapshot."""
        names: dict[str, Any] = {
            n: content[n] for n in cls.model_fields if isinstance(content.get(n), str)
        }
        options = content.get("accept_decision_options")
        names["accept_decision_options"] = [*map(str, options)] if isinstance(options, list) else []
        return cls(**names)
