"""Pages from templates. Whatever a paper or a review says stays text."""

from collections.abc import Callable, Mapping
from typing import Any

import jinja2


def render(
    template: str, filters: Mapping[str, Callable[..., Any]] | None = None, **values: object
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("peerscope.reports"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(filters or {})
    return environment.get_template(template).render(**values)
