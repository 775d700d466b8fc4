"""What is listed here has been promised to users: a name may be added, and never removed."""

import importlib
import json
import re
from pathlib import Path

import pytest

import incql
from incql.checks.registry import KINDS
from tests.released.surface import signatures

# The names of incql.storage are pinned beside its stored samples.
NAMES = {
    "incql.engines.kit": """
        CatalogTable Column DbApiEngine Description Dialect Engine EngineChoice EngineKind
        LoadedTable ReadContext Table TableColumn Traits dialect_of find_table no_such_table types
    """,
    "incql": """
        ColumnExpr ColumnProfile DeclarationError DuplicateGroup DuplicateReport EngineError
        ExecutionDiagnostic ExecutionObservation FeatureLeakage GateResult HistogramBin IncqlError
        LazyFrame LeakageReport LeakageVerdict Observations PlanError QualityAssertion
        QualityAssertionKind QualityAssertionMode QualityAssertionScope QualityAssertionSeverity
        QualityGateError QualityMetric QualityObservation QualityObservationStatus QualitySplit
        QualityWarning QuarantineError ScriptError SemanticTarget Session SourceError TableProfile
        TimingReport UnsupportedError ValueCount Violation between checked close_to col columns
        covers cross_relation_equal cross_relation_row_count_equal cross_relation_rows_equal
        define_check determines disjoint_ranges does_not_match finite fresh gate group_row_count
        has_columns has_format has_schema has_type import_checks is_absent length_between lit
        matches monotonic no_anomaly no_drift no_gaps no_leakage no_outliers no_overlap no_rows
        none_of not_after not_between not_empty not_nan not_null null_rate one_of parse_quality
        primary_key python_check references render_report row_count run_script satisfies
        schema_unchanged sql_check sql_condition unique unique_rows unsupported validate
    """,
    "incql.functions": """
        abs case ceil coalesce col concat contains contains_match corr count count_distinct
        count_if date date_diff date_trunc datetime day duration ends_with exp extract floor
        following greatest hour if_else is_blank is_finite is_match is_nan is_stored_time json_value
        last_run least length lit ln lower max mean median min minute mode month nan_to_null
        normalize now null_if
        power previous quantile replace round row_number running_sum second split split_part sqrt
        starts_with stddev substring sum time to_date to_number to_text today trim upper variance
        weekday year
    """,
    "incql.dq": """
        AllOk AnyFailed Categorizer DataQuality DataQualityProcessingError DoesNotMatch Enrich
        ExponentialScale Fail Filter HasLength IdentityScale InBins IsBetween IsFalse IsIn IsNan
        IsNegative IsNegativeOrZero IsNotBetween IsNotIn IsNotNan IsNotNull IsNotNullNorNan
        IsNotZero IsNull IsNullOrNan IsPositive IsPositiveOrZero IsTrue IsZero LinearScale
        LogarithmicScale MAX_BINS Matches MonomialScale NotInBins PercentThreshold
        RowCountThreshold ScaleCategorizer Select Summary publisher transformer
    """,
    "incql.testing": """
        assert_quality conformance_faults
    """,
}
MEMBERS = {
    "Session": """
        anomalies apply_quality close collect collect_observed default drift duplicates explain
        leakage leakage_timing observe_quality observe_quality_pair profile read read_csv
        read_delta read_excel read_iceberg read_json read_parquet save_baseline schema
        split_quality sql sql_file suggest table to_native violations write_csv write_delta
        write_json write_parquet
    """,
    "LazyFrame": """
        aggregate clean concat convert dedupe defaults derive drop explode filter group_by join
        label limit name named plan rename replace select sort split union with_column
    """,
}
DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize("name", NAMES)
def test_the_public_names(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == NAMES[name].split()
    assert [each for each in module.__all__ if not hasattr(module, each)] == []


@pytest.mark.parametrize("name", MEMBERS)
def test_the_public_members(name):
    members = [each for each in dir(getattr(incql, name)) if not each.startswith("_")]
    assert members == MEMBERS[name].split()


def test_every_built_in_check_is_exported():
    built_in = {n for n, kind in KINDS.items() if kind.define.__module__.startswith("incql.")}
    assert built_in <= set(incql.__all__)


def test_no_check_function_or_session_method_shares_a_name():
    groups = (KINDS, incql.functions.__all__, MEMBERS["Session"].split())
    names = [name for group in groups for name in group]
    assert len(names) == len(set(names))


@pytest.fixture(scope="module")
def words():
    return {w for page in DOCS.glob("*.md") for w in re.findall(r"\w+", page.read_text("utf-8"))}


def test_no_member_or_argument_becomes_public_unless_the_manual_names_it(words):
    def names_in(surface):
        for path, parameters in surface.items():
            # An enum's member has its value in the place of parameters.
            if not isinstance(parameters, str):
                yield path.rpartition(".")[2]
                yield from (name for name, kind, _ in parameters or () if "KEYWORD" in kind)

    released = json.loads(Path(__file__).with_name("released").joinpath("0.1.0.json").read_text())
    assert set(names_in(signatures())) - set(names_in(released["signatures"])) - words == set()


def test_the_manual_names_everything_public(words):
    public = {name for text in (*NAMES.values(), *MEMBERS.values()) for name in text.split()}
    assert public - words == set()
