import json
import os
import sqlite3
import traceback
from contextlib import closing
from datetime import UTC, datetime
from random import Random

import pyarrow as pa
import pytest
import sqlalchemy as sa

from incql import not_null, storage, unique
from incql.storage import DataFrameConverter, checks_history, load_checks, save_checks
from tests.storage.suites import random_suite
from tests.support.servers import free_port

A, B = [unique("id"), not_null("id")], [not_null("total")]
OLD_CALL = {"function": "is_not_null", "arguments": {"column": "id"}}
OLD = [not_null("id").with_severity("warning").named("old")]


@pytest.fixture(params=["sqlite", "postgres", "delta"])
def table(request, location_in):
    return location_in(request.param)


def fingerprints(*place, **options):
    return [version.rule_set_fingerprint for version in checks_history(*place, **options)]


def test_a_b_a_makes_a_current(table):
    a, b = save_checks(A, table), save_checks(B, table)
    assert [save_checks(A, table), save_checks(A, table)] == [a, a]
    assert fingerprints(table) == [a, b, a]
    assert load_checks(table) == load_checks(table, rule_set_fingerprint=a) == A
    assert load_checks(table, rule_set_fingerprint=b[:8]) == B


def test_other_metadata_or_order_is_saved_under_the_same_fingerprint(table):
    first = save_checks(A, table)
    for suite in (A[::-1], [A[0].with_metadata({"owner": "sales"}), A[1]]):
        assert save_checks(suite, table) == first
        assert load_checks(table) == suite
    assert fingerprints(table) == [first] * 3


def test_overwrite_replaces_one_run_config_whatever_its_name(table):
    names = ["default", "x'; --", "X'; --", "a\\", "a\\'b", '" OR 1=1', "%s :a ?", "é\n😀", "''"]
    for name in names:
        first = save_checks(A, table, name)
    for place, name in enumerate(names):
        assert fingerprints(table, name) == [first]
        save_checks([unique(f"c{place}")], table, name, "overwrite")
    for place, name in enumerate(names):
        assert load_checks(table, name) == [unique(f"c{place}")]
        assert len(fingerprints(table, name)) == 1


def test_five_thousand_rules_keep_their_order(location_in):
    suite = [not_null(f"c{number}") for number in Random(5).sample(range(5000), 5000)]
    save_checks(suite, location := location_in("sqlite"))
    assert load_checks(location) == suite


def test_what_is_missing_is_told_apart(table, tmp_path):
    with pytest.raises(storage.NotFound):
        load_checks(table)
    with pytest.raises(storage.EmptyRuleSetError):
        save_checks([], table)
    assert os.listdir(tmp_path) == []
    save_checks(A, table, "nightly")
    with pytest.raises(storage.RunConfigNotFoundError, match="did you mean `nightly`"):
        load_checks(table, "nighty")
    for fingerprint in ("0" * 64, fingerprints(table, "nightly")[0][:2]):
        with pytest.raises(storage.RuleSetNotFoundError):
            load_checks(table, "nightly", fingerprint)


def test_a_clock_that_ran_ahead_does_not_hide_a_new_set(location_in):
    from deltalake import write_deltalake

    ahead = datetime(2200, 1, 1, tzinfo=UTC)
    rows = DataFrameConverter.to_dataframe(None, storage.checks_to_dicts(A), created_at=ahead)
    write_deltalake(location := location_in("delta"), rows)
    save_checks(B, location)
    assert load_checks(location) == B


def keeps_working(location, **options):
    assert load_checks(location, **options) == OLD
    [old] = fingerprints(location, **options)
    new = save_checks(A, location, **options)
    assert load_checks(location, **options) == A
    assert fingerprints(location, **options) == [new, old]
    assert load_checks(location, rule_set_fingerprint=old, **options) == OLD


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
@pytest.mark.parametrize("has_dqx_versions", [False, True])
def test_an_older_sql_table_loads_and_takes_new_sets(store, has_dqx_versions, location_in):
    location = location_in(store)
    url, _, name = location.replace("postgresql:", "postgresql+psycopg:").partition("?table=")
    name, document = name or "incql_checks", "JSONB" if store == "postgres" else "TEXT"
    columns = f'name TEXT, criticality TEXT, "check" {document}, filter TEXT, run_config_name TEXT'
    values = f"'old', 'warn', '{json.dumps(OLD_CALL)}', NULL, 'default'"
    if has_dqx_versions:
        columns += ", created_at TIMESTAMP, rule_fingerprint TEXT, rule_set_fingerprint TEXT"
        values += f", '2025-01-01 00:00:00', 'a', '{'b' * 64}'"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(f"CREATE TABLE {name} ({columns})")
        connection.exec_driver_sql(f"INSERT INTO {name} VALUES ({values})")
    keeps_working(location)


def old_rows():
    texts = pa.map_(pa.string(), pa.string())
    call = pa.struct(
        {"function": pa.string(), "for_each_column": pa.list_(pa.string()), "arguments": texts}
    )
    check = pa.array([{**OLD_CALL, "for_each_column": []}], call)
    return pa.table(
        {"name": ["old"], "criticality": ["warn"], "check": check, "run_config_name": ["default"]}
    )


def test_an_older_delta_table_loads_and_takes_new_sets(location_in):
    from deltalake import write_deltalake

    for mode in ("append", "overwrite"):
        write_deltalake(location := location_in("delta"), old_rows())
        if mode == "append":
            keeps_working(location)
        latest = save_checks(B, location, mode="overwrite")
        assert fingerprints(location) == [latest]


def test_a_set_that_lost_a_row_is_refused_and_can_be_saved_again(tmp_path):
    save_checks(A, location := f"sqlite:///{tmp_path}/rules.db")
    with closing(sqlite3.connect(tmp_path / "rules.db")) as database, database:
        database.execute("DELETE FROM incql_checks WHERE rule_position = 1")
    with pytest.raises(storage.IntegrityError, match="2 rows and has 1"):
        load_checks(location)
    save_checks(A, location)
    assert load_checks(location) == A


def test_a_fingerprint_never_loads_edited_rules(tmp_path):
    fingerprint = save_checks(A, location := f"sqlite:///{tmp_path}/rules.db")
    with closing(sqlite3.connect(tmp_path / "rules.db")) as database, database:
        database.execute("UPDATE incql_checks SET criticality = 'warn'")
    with pytest.raises(storage.IntegrityError, match="edited"):
        load_checks(location, rule_set_fingerprint=fingerprint)
    save_checks(A, location)
    assert load_checks(location, rule_set_fingerprint=fingerprint) == A


def test_other_content_is_left_alone(tmp_path):
    from deltalake import write_deltalake

    (tmp_path / "notes.db").write_text("not a database, and long enough to have a header" * 4)
    write_deltalake(tmp_path / "orders", pa.table({"id": [1]}))
    for location, error in {
        f"sqlite:///{tmp_path}/notes.db": storage.DatabaseError,
        tmp_path / "orders": storage.ProgrammingError,
        tmp_path: storage.InvalidConfigError,
        tmp_path / "rules.yamll": storage.InvalidConfigError,
        "sqlite://": storage.InvalidConfigError,
        "": storage.InvalidConfigError,
    }.items():
        with pytest.raises(error):
            save_checks(A, location, mode="overwrite")
    assert sorted(os.listdir(tmp_path)) == ["notes.db", "orders"]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/db",
        "postgresql://me:x@hunter2@127.0.0.1:{port}/db",
        "postgresql://me:x/hunter2@127.0.0.1:{port}/db",
        "postgresql://me:hunter2@127.0.0.1:port/db",
        "postgresql://me@127.0.0.1:{port}/db?password=hunter2",
        "mysql://me:hunter2@127.0.0.1:{port}/db",
    ],
)
def test_no_error_shows_a_password(url, incql_command):
    url = url.format(port=free_port())
    with pytest.raises((storage.OperationalError, storage.InvalidConfigError)) as caught:
        load_checks(url)
    shown = "".join(traceback.format_exception(caught.value))
    shown += repr(storage.DatabaseChecksStorageConfig(url))
    for arguments in (["rules", "show", url], ["check", url, "a.csv", "--format", "json"]):
        finished = incql_command(*arguments, "--debug")
        assert finished.code == 2
        shown += finished.out + finished.err
    assert "hunter2" not in shown


def test_no_report_shows_a_password(location_in, incql_command, tmp_path):
    location = location_in("postgres").replace("postgres@", "postgres:hunter2@")
    save_checks(A, location)
    (tmp_path / "a.csv").write_text("id\n1\n1\n")
    finished = incql_command("check", location, "a.csv", "--format", "json")
    assert finished.code == 1
    assert "hunter2" not in finished.out + finished.err


def test_lakebase_takes_its_token_from_the_sdk(workspace, postgres_url):
    run_config = storage.RunConfig(
        name="nightly",
        checks_location="postgres.Quality Rules.checks",
        lakebase_instance_name="quality",
        lakebase_port=sa.make_url(postgres_url).port,
    )
    handler, config = storage.ChecksStorageHandlerFactory().create_for_run_config(run_config)
    with pytest.raises(storage.OperationalError, match="SSL"):  # The test's server has no TLS.
        handler.load(config)
    engine, passwords = handler.get_engine(config), []

    @sa.event.listens_for(engine, "do_connect")
    def without_tls(_, __, ___, settings):
        passwords.append(settings["password"])
        settings["sslmode"] = "disable"

    handler, before = storage.LakebaseChecksStorageHandler(engine=engine), workspace.tokens_given
    checks = storage.checks_to_dicts(random_suite(Random(1)))
    handler.save(checks, config)
    assert handler.load(config) == checks
    assert passwords == [workspace.database_token] * 2
    assert workspace.tokens_given == before + 2
    assert load_checks(f"{postgres_url}?table=Quality%20Rules.checks", "nightly")


@pytest.mark.parametrize(
    ("location", "handler", "is_table"),
    [
        ("a.b.yml", storage.FileChecksStorageHandler, False),
        ("main.quality.rules", storage.TableChecksStorageHandler, True),
        ("`my-main`.quality.rules", storage.TableChecksStorageHandler, True),
        ("lake/rules", storage.TableChecksStorageHandler, False),
        ("sqlite:///a.json", storage.DatabaseChecksStorageHandler, False),
        ("lakebase://quality/db.public.rules", storage.LakebaseChecksStorageHandler, False),
        ("/Workspace/a.json", storage.WorkspaceFileChecksStorageHandler, False),
        ("/Volumes/c/s/v/a.yml", storage.VolumeFileChecksStorageHandler, False),
        ("incql.toml", storage.InstallationChecksStorageHandler, False),
    ],
)
def test_the_location_picks_the_store(location, handler, is_table):
    chosen, _ = storage.ChecksStorageHandlerFactory().create_for_location(location)
    assert type(chosen) is handler
    assert storage.is_table_location(location) is is_table


def test_a_catalogue_table(spark):
    table, name = "spark_catalog.default.stored_rules", "x'; -- ${a} \\ é"
    with pytest.raises(storage.NotFound):
        load_checks(table, spark=spark)
    suite = random_suite(Random(3))
    first = save_checks(suite, table, spark=spark)
    save_checks(A, table, name, spark=spark)
    latest = save_checks(B, table, name, "overwrite", spark=spark)
    assert fingerprints(table, name, spark=spark) == [latest]
    assert load_checks(table, "default", first, spark=spark) == suite
    with pytest.raises(storage.UnsafeSqlQueryError):
        save_checks(A, "default.rules; DROP", spark=spark)
    spark.createDataFrame(old_rows()).write.saveAsTable("default.older_rules")
    keeps_working("default.older_rules", spark=spark)
    with pytest.raises(storage.DatabaseError):  # It has no partition to replace.
        save_checks(B, "default.older_rules", mode="overwrite", spark=spark)


def test_a_catalogue_table_on_the_command_line(spark, incql_command):
    table, engine = "spark_catalog.default.command_rules", ("--engine", "spark")
    save_checks(B, "rules.yml")
    assert incql_command("rules", "save", "rules.yml", table, *engine).code == 0
    spark.sql("SELECT CAST(NULL AS INT) AS total").createOrReplaceTempView("no_totals")
    assert incql_command("check", table, "no_totals", *engine).code == 1


def test_a_spark_dataframe(spark):
    checks = storage.checks_to_dicts(random_suite(Random(4)))
    frame = DataFrameConverter.to_dataframe(spark, checks)
    assert DataFrameConverter.from_dataframe(frame.repartition(3)) == checks
