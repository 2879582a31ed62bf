"""What a reader must know of the data behind a result, wherever the result goes."""

PRIVATE_NOTE = "This rests on PRIVATE notes. Share it only with those who may read them."


def mark_of(synthetic: bool, private: bool = False) -> str:
    """Return `synthetic`, `private`, both with a comma between, or an empty string."""
    return ", ".join(["synthetic"] * synthetic + ["private"] * private)


def in_brackets(mark: str) -> str:
    """Return the mark as the end of a title."""
    return f" ({mark} data)" if mark else ""


def tags_of(synthetic: bool, private: bool) -> dict[str, str]:
    """Return the marks as MLflow's tags."""
    return {"synthetic": str(synthetic).lower(), "private": str(private).lower()}
