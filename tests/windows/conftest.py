import pytest

from tests.engines.conftest import duckdb_host, postgres_host, spark_host

__all__ = ["duckdb_host", "postgres_host", "spark_host"]


@pytest.fixture(
    params=["duckdb", "postgres", pytest.param("spark", marks=pytest.mark.xdist_group("spark"))]
)
def host(request):
    return request.getfixturevalue(f"{request.param}_host")
