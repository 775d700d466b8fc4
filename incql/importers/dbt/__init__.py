"""dbt's tests."""

from incql.importers.dbt.generic_tests import TESTS as CONSTRUCTS
from incql.importers.dbt.properties import read, recognizes

TITLE = "dbt"

__all__ = ["CONSTRUCTS", "TITLE", "read", "recognizes"]
