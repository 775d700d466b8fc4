"""The checks that set a metric or a schema beside its past. They are imported when met."""
