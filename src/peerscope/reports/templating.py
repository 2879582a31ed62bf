"""Render Jinja templates. HTML is escaped, so the text of a paper or review is never markup."""

from collections.abc import Callable, Mapping
from typing import Any

import jinja2


def render(
    template: str | list[str],
    filters: Mapping[str, Callable[..., Any]] | None = None,
    **values: object,
) -> str:
    """Render the template of that name, or the first of several that exists."""
    loaders = [jinja2.PackageLoader(__package__, name) for name in ("templates", "sections")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters or {})
    names = [template] if isinstance(template, str) else template
    return environment.select_template(names).render(**values)
