"""Pages from templates. Whatever a paper or a review says stays text."""

from collections.abc import Callable, Mapping
from typing import Any

import jinja2


def render(
    template: str | list[str],
    filters: Mapping[str, Callable[..., Any]] | None = None,
    **values: object,
) -> str:
    """Render the template of that name, or the first of several that exists."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("peerscope.reports", name) for name in ("templates", "sections")]
        ),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters or {})
    return environment.select_template(
        [template] if isinstance(template, str) else template
    ).render(**values)
