"""The primitives of profiles and leakage reports."""

from incql.sql.nodes import Builder, cast, function, invoke

PRIMITIVES: dict[str, Builder] = {
    # An estimate of `count_distinct`, as an integer. The exact count serves too.
    "approx_count_distinct": function("approx_count_distinct"),
    # An estimate of `quantile`, of finite floats at a constant fraction. The exact one serves too.
    "approx_quantile": lambda value, at: invoke("approx_quantile", value, cast(at, "FLOAT")),
    # Pearson's r of two floats, over the rows that have both; null where there is no such row.
    # Plans keep NaN, infinities and a constant argument away from it.
    "correlation": function("corr"),
    # A time that has no zone, as a 64-bit integer of microseconds since 1970-01-01 00:00.
    "epoch_microseconds": function("epoch_us"),
}
