import pytest

from tests.engines.conftest import OTHER_ENGINES, duckdb_host, postgres_host, spark_host, trino_host

__all__ = ["duckdb_host", "postgres_host", "spark_host", "trino_host"]


@pytest.fixture(params=["duckdb", *OTHER_ENGINES])
def host(request):
    return request.getfixturevalue(f"{request.param}_host")
