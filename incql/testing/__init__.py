"""Quality checks in a test suite: `assert_quality`, and a plugin for pytest."""

from typing import TYPE_CHECKING

__all__ = ["assert_quality"]

if TYPE_CHECKING:
    from incql.testing.asserting import assert_quality
else:
    # pytest imports this package in every project that has IncQL installed.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        from incql.testing import asserting

        return getattr(asserting, name)
