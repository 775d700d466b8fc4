"""A real Trino on loopback, with the catalogs `memory` and `iceberg`."""

import os
import shutil
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
import trino

from tests.support.servers import SHORT_LIVED_JVM, free_port, missing, serving, wait_for

_INSTALL = "micromamba create -y -p DIR -c conda-forge trino-server"
# With a few rows, all the time goes into planning a query and starting its tasks.
_FOR_FEW_ROWS = {
    "task.concurrency": 1,
    "query.max-hash-partition-count": 1,
    "query.min-hash-partition-count": 1,
    "distributed-sort": "false",
    "enable-dynamic-filtering": "false",
    "enable-stats-calculator": "false",
    "collect-plan-statistics-for-all-queries": "false",
    "optimizer.join-reordering-strategy": "NONE",
}
_QUICK_START = (
    f"{SHORT_LIVED_JVM} -Xmn600m -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)


def _installation():
    """The folder of conda-forge's package, whose `trino-server` is on the PATH."""
    launcher = shutil.which("trino-server")
    if launcher is None:
        missing(f"Trino (run `{_INSTALL}`, and put DIR/bin last on the PATH)")
    return Path(launcher).resolve().parents[1]


def _write_settings(folder, home, port, is_for_tests):
    files = {
        "config": {
            "coordinator": "true",
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{port}",
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "web-ui.enabled": "false",
            "query.max-history": 10,
            "query.min-expire-age": "30s",
            **(_FOR_FEW_ROWS if is_for_tests else {}),
        },
        "catalog/memory": {"connector.name": "memory", "memory.max-data-per-node": "1GB"},
        "catalog/iceberg": {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "iceberg.register-table-procedure.enabled": "true",
            "hive.metastore.catalog.dir": (folder / "iceberg").as_uri(),
        },
    }
    for name in ("etc/catalog", "plugin", "iceberg"):
        (folder / name).mkdir(parents=True)
    for name, settings in files.items():
        lines = "".join(f"{key}={value}\n" for key, value in settings.items())
        (folder / f"etc/{name}.properties").write_text(lines)
    # Each of its fifty plug-ins would take time to load.
    for plugin in ("memory", "iceberg"):
        (folder / "plugin" / plugin).symlink_to(home / "plugin" / plugin)


def _is_ready(port):
    """It answers for a while before it has found its own worker."""
    connection = trino.dbapi.connect("127.0.0.1", port, "tester", None, "memory", "default")
    with closing(connection), suppress(trino.exceptions.Error, trino.exceptions.HttpError):
        for sql in ("CREATE TABLE IF NOT EXISTS t AS SELECT 1 n", "TABLE t", "DROP TABLE t"):
            connection.cursor().execute(sql).fetchall()
        return True
    return False


@contextmanager
def running_trino(*, is_for_tests=True):
    """Gives the URL of its empty schema `memory.default`."""
    prefix, port = _installation(), free_port()
    home = prefix / "opt" / "trino-server"
    with tempfile.TemporaryDirectory(prefix="incql-trino-") as folder:
        _write_settings(Path(folder), home, port, is_for_tests)
        command = [prefix / "bin" / "java", "-cp", f"{home}/lib/*"]
        command += _QUICK_START.split() if is_for_tests else []
        command += ["-Xmx4G", "-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"]
        # The opposite of what a run needs, so that every test proves that it does not matter.
        command += ["-Duser.timezone=Asia/Kathmandu"]
        with serving([*command, "io.trino.server.TrinoServer"], port, cwd=folder):
            wait_for(lambda: _is_ready(port))
            yield f"trino://tester@127.0.0.1:{port}/memory/default"


@pytest.fixture(scope="session")
def trino_url():
    """TRINO_TEST_URL names a server that runs already, which saves its start."""
    if url := os.environ.get("TRINO_TEST_URL"):
        yield url
    else:
        with running_trino() as url:
            yield url
