"""Labels that flag a result as based on synthetic or private data, wherever it is shown."""

PRIVATE_NOTE = "This rests on PRIVATE notes. Share it only with those who may read them."


def format_data_flags(synthetic: bool, private: bool = False) -> str:
    """Return `synthetic`, `private`, both with a comma between, or an empty string."""
    return ", ".join(name for name, on in (("synthetic", synthetic), ("private", private)) if on)


def data_flags_suffix(flags: str) -> str:
    """Return a suffix for a title, such as ` (synthetic data)`, or "" if there are no flags."""
    return f" ({flags} data)" if flags else ""


def data_flag_tags(synthetic: bool, private: bool) -> dict[str, str]:
    """Return the flags as MLflow tags."""
    return {"synthetic": str(synthetic).lower(), "private": str(private).lower()}
