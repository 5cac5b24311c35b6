"""HTML rendering of report pages and notebook cards."""

import datetime
import functools
import platform
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs

from ..utils.files import FilePath, replace_atomically
from .blocks import Page


@attrs.frozen
class Renderer:
    """Renders one type of subject. `build_card` must run no search and import no matplotlib."""

    build_page: Callable[[Any], Page]
    build_card: Callable[[Any], Page]

    def write_report(self, subject: Any, path: FilePath) -> Path:
        """Write a self-contained HTML page on `subject`, and return its path."""
        # Open the file first, so that an invalid path raises before any slow computation.
        with replace_atomically(path) as file:
            page = self.build_page(subject)
            html = _load_template("page.html").render(page=page, footer=_format_footer())
            file.write(html.encode("utf-8", "replace"))
        return Path(path)

    def render_notebook_html(self, subject: Any) -> str:
        """Return a short HTML summary of `subject` for a notebook."""
        return _load_template("card.html").render(page=self.build_card(subject))


@functools.cache
def _load_template(name: str) -> Any:
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("fsearch.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template(name)


def _format_footer() -> str:
    return (
        f"Written on {datetime.date.today()} by fsearch {metadata.version('fsearch-core')}, with "
        f"Python {platform.python_version()}, NumPy {metadata.version('numpy')} and "
        f"scikit-learn {metadata.version('scikit-learn')}."
    )
