import pyarrow as pa
import pytest

from incql import col
from incql.frame.lazy import as_frame
from incql.functions import count, lower
from incql.functions import sum as total
from incql.session.scripts import Suite
from incql.syntax.text import Script

TABLE = as_frame(pa.table({"g": ["x", "Y", "x", "y"], "a": [1, 9, 3, 2]}))
g, a = col("g"), col("a")


def frame_of(session, clauses):
    text = (
        f"param limit = 2\nq = query {{ FROM DATA {clauses} }}\nquality {{ FROM q\n row_count(0) }}"
    )
    return Suite(session, [Script.of_text(text)], TABLE, None).relations["q"]


SAME = {
    "": TABLE,
    "WHERE .a > 1\n SELECT .g,\n .a * 2 AS twice": (
        TABLE.filter(a > 1).select(g, (a * 2).alias("twice"))
    ),
    "where .a > 1 select .g, sum(.a) as s group by .g order by .s desc limit limit": (
        TABLE.filter(a > 1).group_by(g).agg(s=total(a)).sort("s", "desc").limit(2)
    ),
    "GROUP BY .g SELECT .g, count() AS n": TABLE.group_by(g).agg(n=count()),
    "SELECT count() AS n": TABLE.select(n=count()),
    "SELECT lower(.g) AS k, count() AS n GROUP BY .k": (
        TABLE.group_by(lower(g).alias("k")).agg(n=count())
    ),
    "ORDER BY .a LIMIT 2 OFFSET 1": TABLE.sort(a).limit(2, 1),
}


@pytest.mark.parametrize("clauses", SAME)
def test_a_query_is_the_frame_that_the_methods_give(clauses, session):
    assert frame_of(session, clauses) == SAME[clauses]


ROWS = {
    "SELECT .g ORDER BY .a DESC LIMIT 2": {"g": ["Y", "x"]},
    "SELECT -.a AS a ORDER BY .a": {"a": [-9, -3, -2, -1]},
    "SELECT lower(.g) AS k ORDER BY .k DESC, .a LIMIT 3": {"k": ["y", "y", "x"]},
    "SELECT .a ORDER BY lower(.g) DESC, .a ASC": {"a": [2, 9, 1, 3]},
    "SELECT sum(.a) AS s, lower(.g) AS k GROUP BY lower(.g) ORDER BY sum(.a) DESC": {
        "s": [11, 4],
        "k": ["y", "x"],
    },
    "SELECT max(.a) AS top GROUP BY .g ORDER BY .top": {"top": [2, 3, 9]},
    "SELECT max(.a) AS top GROUP BY .g ORDER BY .g DESC": {"top": [2, 3, 9]},
    "SELECT .g GROUP BY .g ORDER BY count() DESC, .g": {"g": ["x", "Y", "y"]},
    "SELECT .g GROUP BY .g": {"g": ["Y", "x", "y"]},
    "SELECT 1 AS one, 'a' LIMIT 1": {"one": [1], "a": [1]},
}


@pytest.mark.parametrize("clauses", ROWS)
def test_a_query_gives_the_rows_that_sql_would(clauses, session):
    found = session.collect(frame_of(session, clauses)).to_pydict()
    assert list(found.items()) == list(ROWS[clauses].items())
