"""The primitives that bound expressions call, as DuckDB spells them.

These tables fix what each one means. Another dialect overrides the rows where it differs.
Unless a row says otherwise, a null argument gives null.
"""

from incql.sql.primitives import cells, core, lists, shortcuts, statistics, transforms

PRIMITIVES = {
    name: build
    for table in (core, cells, lists, transforms, statistics, shortcuts)
    for name, build in table.PRIMITIVES.items()
}
