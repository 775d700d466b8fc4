"""For test suites: `assert_quality`, a plugin for pytest, and an engine's conformance."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

__all__ = ["assert_quality", "conformance_faults"]

if TYPE_CHECKING:
    from incql.testing.asserting import assert_quality
    from incql.testing.conformance import conformance_faults
else:
    # pytest imports this package in every project that has IncQL installed.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        module = "asserting" if name == "assert_quality" else "conformance"
        return getattr(_import_module(f"{__name__}.{module}"), name)
