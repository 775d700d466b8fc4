"""IncQL: an embedded data-quality language.

The public names are listed in `incql.api`, and load on first use so that the command starts fast.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from incql.api import *  # noqa: F403
    from incql.ir.version import __version__ as __version__
else:

    def __getattr__(name: str) -> object:
        if name in ("dq", "functions", "storage", "testing"):
            return _import_module(f"incql.{name}")
        if name == "__version__":
            return _import_module("incql.ir.version").__version__
        if name == "__all__" or not name.startswith("_"):
            api = _import_module("incql.api")
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module 'incql' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return [*_import_module("incql.api").__all__, "__version__"]
