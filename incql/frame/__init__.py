"""`ColumnExpr`, `LazyFrame` and the functions, which build `ir` and do no I/O."""
