"""Real servers on loopback, started once for the tests that ask for them."""

import glob
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

SHORT_LIVED_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:+UseSerialGC -Xms900m "
    "-XX:MetaspaceSize=400m"
)


def missing(what):
    """Skip on a developer's machine; in CI, where everything is installed, fail."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def wait_for(condition):
    ends = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < ends
        time.sleep(0.05)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running_postgres():
    """Gives the URL of a fresh server, as its superuser."""
    initdb = shutil.which("initdb") or max(
        glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None
    )
    if initdb is None:
        missing("PostgreSQL")
    pg_ctl = os.path.join(os.path.dirname(os.path.realpath(initdb)), "pg_ctl")
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="incql-postgres-") as folder:
        as_owner = []
        if os.geteuid() == 0:  # initdb refuses root.
            as_owner = ["runuser", "-u", "postgres", "--"]
            shutil.chown(folder, "postgres")

        def run(*command):
            subprocess.run([*as_owner, *command], check=True, capture_output=True, cwd=folder)

        data = f"{folder}/data"
        run(
            initdb,
            "-D",
            data,
            "-A",
            "trust",
            "-U",
            "postgres",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "--no-sync",
        )
        settings = (
            f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        )
        run(pg_ctl, "-D", data, "-l", f"{folder}/log", "-w", "-o", settings, "start")
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            run(pg_ctl, "-D", data, "-m", "fast", "stop")


@pytest.fixture(scope="session")
def postgres_url():
    with running_postgres() as url:
        yield url


def _program(name, what):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or missing(what)


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, port, cwd=None):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=cwd, **quiet) as server:
        try:
            wait_for(lambda: server.poll() is not None or _accepts(port))
            assert server.poll() is None, f"{command[0]} did not start"
            yield
        finally:
            server.terminate()


@contextmanager
def running_mariadb():
    """Gives the URL of a fresh server with the database `test`, as its superuser."""
    server, port = _program("mariadbd", "MariaDB"), free_port()
    with tempfile.TemporaryDirectory(prefix="incql-mariadb-") as folder:
        shared = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        shared += ["--innodb-flush-method=nosync", "--debug-no-sync"]
        shared += ["--user=root"] * (os.geteuid() == 0)
        subprocess.run(
            ["mariadb-install-db", *shared, "--auth-root-authentication-method=normal"],
            check=True,
            capture_output=True,
        )
        own = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        # The opposite of what a run needs, so that every test proves that it does not matter.
        own += ["--character-set-server=utf8mb4", "--default-time-zone=+05:45"]
        with serving([server, *shared, *own, "--skip-name-resolve"], port):
            yield f"mysql+pymysql://root@127.0.0.1:{port}/test"


@pytest.fixture(scope="session")
def mariadb_url():
    with running_mariadb() as url:
        yield url


@pytest.fixture
def pgbouncer_url(postgres_url):
    """The same server, behind a pool that gives each transaction any of its connections."""
    program, port = _program("pgbouncer", "pgbouncer"), free_port()
    with tempfile.TemporaryDirectory(prefix="incql-pgbouncer-") as folder:
        os.chmod(folder, 0o755)
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={urlsplit(postgres_url).port} "
            f"user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        with serving([program, *["-u", "postgres"] * (os.geteuid() == 0), settings], port):
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"


def loopback_settings(folder):
    """Spark's settings for a session that reaches nothing but this machine."""
    if shutil.which("java") is None:
        missing("Java")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder),
        "spark.driver.extraJavaOptions": SHORT_LIVED_JVM,
        "spark.executor.extraJavaOptions": SHORT_LIVED_JVM,
    }


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local session, whose JVM also answers Spark Connect, on a port of its own."""
    settings = loopback_settings(tmp_path_factory.mktemp("warehouse")) | {
        "spark.log.level": "OFF",
        "spark.driver.memory": "2g",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(free_port()),
        # For a few rows, compiling and replanning a query cost far more than they save.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.constraintPropagation.enabled": "false",
        "spark.sql.subexpressionElimination.enabled": "false",
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.ui.retainedExecutions": "5",
        # The opposite of what plans need, so that every test proves that it does not matter.
        "spark.sql.ansi.enabled": "false",
        "spark.sql.session.timeZone": "Asia/Kathmandu",
    }
    from pyspark.sql import SparkSession

    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
