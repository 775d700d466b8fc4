"""Records that a notebook shows. How they look is for `report` to say."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

# `report.views` fills this in.
VIEWS: dict[str, Callable[[Any], Any]] = {}


def as_html(record: object) -> str:
    return str(VIEWS["html"](record))


def as_bundle(record: object, include: object = None, exclude: object = None) -> dict[str, str]:
    """A notebook saves a text beside the HTML, which would else be the whole `repr`."""
    return {"text/plain": VIEWS["text"](record)}


def as_pretty(record: object, printer: Any, cycle: bool) -> None:
    """For a list or tuple, whose own printer IPython would prefer to a bundle."""
    printer.text(VIEWS["text"](record))


class Displayed:
    __slots__ = ()

    _repr_html_ = as_html
    _repr_mimebundle_ = as_bundle
