from tests.transforms.conftest import columns, csv, table  # noqa: F401
