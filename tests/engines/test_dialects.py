import pytest

from incql import parse_quality
from incql.sql.dialects.postgres import POSTGRES
from incql.sql.dialects.spark import SPARK
from incql.sql.dialects.trino import TRINO
from incql.sql.primitives import PRIMITIVES, shortcuts
from tests.engines import support_table
from tests.engines.support_table import FEATURES, declared_gap


@pytest.mark.parametrize("dialect", [POSTGRES, SPARK, TRINO], ids=lambda dialect: dialect.name)
def test_every_primitive_has_a_translation_or_a_reason(dialect):
    assert PRIMITIVES.keys() - shortcuts.PRIMITIVES.keys() - dialect.primitives.keys() == set()
    assert dialect.primitives.keys() <= PRIMITIVES.keys()


def test_the_manual_has_the_current_support_table():
    assert support_table.PAGE.read_text(encoding="utf-8") == support_table.page()


def try_feature(host, feature):
    with host.session() as session:
        data = host.load(support_table.SAMPLE, session)
        [observation] = session.observe_quality(
            data, parse_quality(f"quality {{ {feature.check} }}")
        )
    return observation


@pytest.mark.parametrize("feature", FEATURES, ids=lambda feature: feature.title)
def test_the_support_table_is_true(host, duckdb_host, feature, request):
    assert try_feature(duckdb_host, feature).status == "passed"
    observation = try_feature(host, feature)
    reason = feature.gaps.get(host.name)
    assert declared_gap(host.name, observation) == reason
    if reason is not None:
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    assert observation.status == "passed"
