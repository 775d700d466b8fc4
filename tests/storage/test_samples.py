"""Each stored format, as a release wrote it. Never regenerate these: add a folder for a new one."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from incql import between, col, has_schema, not_null, one_of, references, satisfies, storage, unique
from incql.storage import checks_history, load_checks, save_checks

SAMPLES = Path(__file__).parent / "samples" / "format_1"
FINGERPRINT = "790c33335de5d266756cdea989f2c905b771688cbecb67025726ba6a6d0c78ce"
RULES = [
    unique(["id", "line"]).require().tag("keys"),
    one_of("country", ["NO", "010", "1.10"]).with_severity("warning").allow_empty(),
    between("day", date(2026, 1, 1)).where(col("status") == "paid").allow_null(False).quarantine(),
    satisfies(col("total").mean() < 500.5).grouped_by("region").tolerate(percent=0.5, rows=2),
    references("customer", "customers", "id").keyed_by("id").named("known").message("Ask sales."),
    has_schema({"total": "number", "id": "integer"}).with_metadata({"owner": "é", "tier": 1}),
]


@pytest.fixture
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples"))


@pytest.mark.parametrize(
    "location",
    ["rules.yml", "rules.json", "rules.incql", "sqlite:///rules.db", "rules.delta", "incql.toml"],
)
def test_a_sample_opens(samples, location):
    assert load_checks(location, rule_set_fingerprint=FINGERPRINT) == RULES
    assert save_checks(RULES, location) == FINGERPRINT
    assert len(checks_history(location)) == 1


def test_the_postgres_sample_opens(postgres_url):
    import psycopg

    with psycopg.connect(postgres_url) as connection:
        connection.execute((SAMPLES / "postgres.sql").read_text(encoding="utf-8"))
    assert load_checks(f"{postgres_url}?table=sample_rules", "default", FINGERPRINT) == RULES


def test_dqx_functions_keep_their_translation_and_so_their_fingerprints():
    has_name = satisfies(col("name").to_text() != "").allow_null(False).quarantine()
    assert load_checks(SAMPLES / "dqx.yml") == [
        not_null("id").quarantine(),
        one_of("country", ["NO"]).where(col("id") > 1).with_severity("warning"),
        has_name.named("is_not_null_and_not_empty:name"),
    ]


def test_the_public_names():
    stores = "Database File Installation Lakebase Table VolumeFile WorkspaceFile"
    others = """
        save_checks load_checks checks_history checks_to_dicts checks_from_dicts validate_checks
        rule_set_fingerprint load_run_config is_table_location CheckFault RuleSetVersion RunConfig
        DataFrameConverter BaseChecksStorageConfig ChecksStorageHandler ChecksStorageHandlerFactory
        BaseChecksStorageHandlerFactory NotFound RunConfigNotFoundError RuleSetNotFoundError
        InvalidCheckError EmptyRuleSetError InvalidConfigError UnsafeSqlQueryError DatabaseError
        CheckDownloadError OperationalError IntegrityError ProgrammingError
    """
    paired = [f"{s}ChecksStorage{part}" for s in stores.split() for part in ("Config", "Handler")]
    assert sorted(storage.__all__) == sorted([*paired, *others.split()])
