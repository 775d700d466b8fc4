from contextlib import closing

import pytest

from tests.engines.hosts import FileHost, PostgresHost, SqlAlchemyHost
from tests.engines.trino_host import TrinoHost

OTHER_ENGINES = [
    "postgres",
    pytest.param("spark", marks=pytest.mark.xdist_group("spark")),
    pytest.param("trino", marks=[pytest.mark.xdist_group("trino"), pytest.mark.long]),
]


@pytest.fixture
def duckdb_host(tmp_path_factory):
    return FileHost("duckdb", None, tmp_path_factory.mktemp("duckdb"))


@pytest.fixture
def postgres_host(postgres_url):
    host = PostgresHost(postgres_url)
    with closing(host.connection):
        yield host


@pytest.fixture
def spark_host(spark, tmp_path_factory):
    return FileHost("spark", spark, tmp_path_factory.mktemp("spark"))


@pytest.fixture
def trino_host(trino_url):
    return TrinoHost(trino_url)


@pytest.fixture(params=OTHER_ENGINES)
def host(request):
    """Each engine other than DuckDB."""
    return request.getfixturevalue(f"{request.param}_host")


@pytest.fixture
def sqlite_host(tmp_path_factory):
    return SqlAlchemyHost("sqlite", f"sqlite:///{tmp_path_factory.mktemp('sqlite')}/shop.db")


@pytest.fixture
def mariadb_host(mariadb_url):
    return SqlAlchemyHost("mariadb", mariadb_url)


@pytest.fixture
def streamed_postgres_host(postgres_url):
    url = postgres_url.replace("postgresql:", "postgresql+psycopg:")
    return SqlAlchemyHost("postgresql", url, as_object=True)


@pytest.fixture(params=["sqlite", "mariadb", "streamed_postgres"])
def streamed(request):
    """Each tested database whose rows move to the embedded engine."""
    return request.getfixturevalue(f"{request.param}_host")


@pytest.fixture
def settings(spark):
    """Sets Spark's settings for one test."""
    before = {}

    def change(name, value):
        before.setdefault(name, spark.conf.get(name))
        spark.conf.set(name, value)

    yield change
    for name, value in before.items():
        spark.conf.set(name, value)
