"""Puts the markup, the style, the scripts and the data into one file."""

import base64
import hashlib
from importlib import resources
from pathlib import Path
from string import Template

from freqpairs.errors import UsageError

_OPENING = b"<!doctype html>\n<!-- freqpairs report -->\n"
_BUNDLES = "bokeh.min.js", "bokeh-api.min.js"
# The scripts are joined in this order into one module, so each can use what the others define.
_SCRIPTS = (
    "data",
    "words",
    "dom",
    "table",
    "lookup",
    "csv",
    "layout",
    "plots",
    "network",
    "heat_map",
    "scatter",
    "changes",
    "scores",
    "main",
)


def is_report(path: Path) -> bool:
    """Whether the file is an earlier report, which may be replaced."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING


def chart_library() -> str:
    """Return the source of BokehJS, from the installed package."""
    try:
        folder = resources.files("bokeh") / "server/static/js"
    except ImportError:
        raise UsageError(
            '--report needs Bokeh, which is not installed. Run pip install ".[report]" in the freqpairs checkout'
        ) from None
    return "\n".join((folder / name).read_text("utf-8") for name in _BUNDLES)


def render(data: str, library: str) -> str:
    script = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return Template(_asset("page.html")).substitute(
        # The browser runs the scripts with these hashes, and no others.
        allowed_scripts=f"{_hash(library)} {_hash(script)}",
        style=_asset("page.css"),
        data=data,
        library=library,
        script=script,
    )


def _asset(name: str) -> str:
    return (resources.files(__package__) / name).read_text("utf-8")


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
