"""The templates of the pages, with their scripts and styles."""

import math
import statistics
from collections.abc import Iterable
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup


def decimals_of(values: Iterable[float | None]) -> int:
    """For three significant digits of the middle value. Ratios just over 1, such as tortuosity, get one more."""
    sizes = [abs(value) for value in values if value]
    if all(isinstance(size, int) for size in sizes):
        return 0
    size = statistics.median(sizes)
    return 3 if 1 < size < 1.2 else min(max(2 - math.floor(math.log10(size)), 0), 4)


def shown(value: float | None, decimals: int | None = None) -> str:
    if value is None:
        return "\N{EN DASH}"
    return f"{value:.{decimals_of([value]) if decimals is None else decimals}f}"


@cache
def _script(*names: str) -> Markup:
    """Several files as one module, since a page that is a single file can import nothing."""
    folder = resources.files("onh.report") / "templates" / "scripts"
    text = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in ("common", *names))
    return Markup(f'<script type="module">\n{text}</script>')


TEMPLATES = Environment(
    loader=PackageLoader("onh.report"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters["shown"] = shown
TEMPLATES.globals.update(script=_script, decimals_of=decimals_of, served=False)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
