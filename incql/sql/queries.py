"""The one `SELECT` of `sql(…)`: what it may hold, and its text with the bindings in place.

This is the only SQL of a user's that reaches an engine. It is not rewritten: its comments and
last semicolon are dropped, and each `:name` becomes a literal.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import sqlglot
from attrs import frozen
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from incql.ir.errors import DeclarationError
from incql.ir.names import did_you_mean
from incql.ir.printing import shortened
from incql.sql.statements import reading_query

_WORD = re.compile(r"[^\W\d]\w*")
_STARTS = (TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.L_PAREN)
_FILE_FUNCTION = re.compile(
    r"read_\w+|\w+_scan|parquet_\w+|glob|sniff_csv|st_read\w*|load_file|openrowset"
    r"|pg_(?:read|ls|file|stat_file|logdir)\w*|lo_\w+|lo(?:read|write)"
)
# They run other SQL or code, change something, or tell of the process.
_REACHING_FUNCTION = re.compile(
    r"query|query_table|(?:query|cursor)_to_xml\w*|ts_(?:stat|rewrite)|json_execute\w*|dblink\w*"
    r"|identifier|reflect|try_reflect|java_method|getenv|getvariable|set_config|setseed|write_log"
    r"|nextval|next_value_for|setval|pg_(?!typeof$|column_size$|size_pretty$|input_\w+$)\w+"
)
# Spark reads a path that is written as a table of one of these.
_FILE_FORMATS = ("avro", "binaryfile", "csv", "delta", "json", "orc", "parquet", "text", "xml")
# What may stand in FROM where the query sees nothing but its bindings.
_ROW_MAKERS = ("range", "generate_series", "unnest", "explode", "json_each", "json_tree")
_WRITES = (exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Command, exp.Drop, exp.QueryTransform)


def _refusal(what: str, hint: str = "") -> DeclarationError:
    return DeclarationError(
        f"sql() takes one SELECT that only reads, and this has {what}",
        code="sql.refused",
        hint=hint,
    )


@frozen(eq=False)
class RenderedQuery:
    """What an engine runs: the author's SELECT, and a query for each name that is bound to it."""

    label: str
    select: str
    # By the name as the engine quotes it.
    relations: Mapping[str, str]
    is_ordered: bool
    # The parts of each name of a database's table that it reads.
    tables: Sequence[Sequence[str]] = ()
    # For a database with no dialect of ours. Each stands in `select` as its index between NULs.
    parameters: Sequence[object] = ()
    # That of a `sql_check`, which may be another tool's `SELECT *` of a join.
    may_repeat_names: bool = False

    @property
    def sql(self) -> str:
        # In two steps, so that no bound name hides a table that another binding reads.
        own = [f"incql_bound_{i} AS ({sql})" for i, sql in enumerate(self.relations.values())]
        names = [f"{n} AS (SELECT * FROM incql_bound_{i})" for i, n in enumerate(self.relations)]
        whole = f"WITH {', '.join([*own, *names])} SELECT * FROM ({self.select}) AS t"
        return whole if own else self.select


class UserQuery:
    """A text that has been found to be one SELECT, and to use just the bindings that it has.

    With `is_closed`, it may read nothing but its bindings.
    """

    def __init__(
        self,
        text: str,
        dialect: str,
        relations: Collection[str],
        values: Collection[str],
        *,
        is_closed: bool,
    ) -> None:
        self._text, self._dialect = text, sqlglot.Dialect.get_or_raise(dialect)
        self._values = values
        with reading_query():
            self._tokens = self._one_statement(self._dialect.tokenize(text))
            # With a stand-in for each value, so that every dialect reads the places alike.
            plain = self.filled({name: ["0"] for name in values})
            self._tree: Any = self._dialect.parse(plain)[0]
        self._refuse_effects()
        # The names that it reads of the database itself, in parts.
        self.database_tables: list[tuple[str, ...]] = []
        self.tables = self._tables_read(relations, is_closed=is_closed)
        self._refuse_unused(relations)

    @property
    def is_ordered(self) -> bool:
        return self._tree.args.get("order") is not None

    def mentions(self, column: str) -> bool:
        """Whether it could compute with the column, rather than hand it on under a `*`."""
        names = {each.name.casefold() for each in self._tree.find_all(exp.Identifier)}
        by_pattern = self._tree.find(exp.Columns) is not None
        return by_pattern or column.casefold() in names

    def aggregates(self, column: str) -> bool:
        calls = self._tree.find_all(exp.AggFunc)
        read = (each for call in calls for each in call.find_all(exp.Column))
        return any(each.name.casefold() == column.casefold() for each in read)

    def computes_with_as_it_is(self, name: str) -> bool:
        """Whether it uses a column or field other than as JSON, in a cast, or to hand it on."""
        found = (each for each in self._tree.find_all(exp.Column) if each.name.casefold() == name)
        return not all(
            isinstance(place, exp.Select | exp.Cast | exp.Is)
            or (isinstance(place, exp.Func) and "json" in _function_name(place))
            for place in (each.parent for each in found)
        )

    def filled(self, values: Mapping[str, Sequence[str]]) -> str:
        """The text with SQL in the place of each `:name`, which needs no brackets after `IN`."""
        tokens, pieces, end = self._tokens, [], self._tokens[0].start
        places = dict(self._placeholders())
        for index, token in enumerate(tokens):
            if index - 1 not in places:
                # What lies between tokens is white space and comments.
                gap = self._text[end : token.start]
                pieces.append(gap if gap.isspace() or not gap else "\n" * gap.count("\n") or " ")
                written = self._text[token.start : token.end + 1]
                if index in places:
                    listed = ", ".join(values[places[index]])
                    follows_in = tokens[index - 1].token_type is TokenType.IN
                    written = f" ({listed}) " if follows_in else f" {listed} "
                pieces.append(written)
            end = token.end + 1
        return "".join(pieces)

    def _one_statement(self, tokens: list[Token]) -> list[Token]:
        while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
            tokens.pop()
        if not tokens:
            raise _refusal("no statement at all")
        if any(token.token_type is TokenType.SEMICOLON for token in tokens):
            raise _refusal("a second statement")
        if tokens[0].token_type not in _STARTS:
            raise _refusal(f"a statement that starts with `{shortened(tokens[0].text, 20)}`")
        if "${param." in self._text or "{{" in "".join(t.text for t in tokens if len(t.text) == 1):
            raise DeclarationError(
                "sql() fills in no template",
                code="sql.invalid",
                hint='write :name for a value, and bind it, as in sql("… :day", day=day)',
            )
        return tokens

    def _placeholders(self) -> Iterator[tuple[int, str]]:
        """A colon right after a value is part of a slice, a struct or a path."""
        text = self._text
        for index, (colon, word) in enumerate(zip(self._tokens, self._tokens[1:], strict=False)):
            name = text[colon.end + 1 : word.end + 1]
            if colon.token_type is not TokenType.COLON or not _WORD.fullmatch(name):
                continue
            before = text[colon.start - 1]
            if (
                before.isalnum()
                or before in "_'\"`)]"
                or (before == "[" and name not in self._values)
            ):
                continue
            if name not in self._values:
                hint = did_you_mean(name, self._values) or f"bind it, as in sql(…, {name}=1)"
                raise DeclarationError(
                    f"the query's `:{name}` has no value", hint=hint, code="input.missing"
                )
            yield index, name

    def _refuse_effects(self) -> None:
        if not isinstance(self._tree, exp.Query) or self._tree.find(*_WRITES):
            raise _refusal("a write, a lock or a command")
        if found := self._tree.find(exp.Placeholder, exp.Parameter):
            raise _refusal(f"the parameter `{found.sql(self._dialect)}`", "write :name and bind it")
        for name in map(_function_name, self._tree.find_all(exp.Func)):
            if _FILE_FUNCTION.fullmatch(name):
                raise _file_refusal(f"the file function {name}()")
            if _REACHING_FUNCTION.fullmatch(name):
                raise _refusal(f"{name}(), which reaches beyond the query")

    def _tables_read(self, relations: Collection[str], *, is_closed: bool) -> set[str]:
        bound, read = {name.casefold() for name in relations}, set()
        for table in self._tree.find_all(exp.Table):
            name = table.name.casefold()
            if isinstance(table.this, exp.Func):
                if is_closed and _function_name(table.this) not in _ROW_MAKERS:
                    raise _refusal(f"the table function {_function_name(table.this)}()")
            elif table.db.lower() in _FILE_FORMATS and self._dialect == "spark":
                raise _file_refusal(f"the file `{shortened(table.name, 60)}`")
            elif table.db or not is_defined_above(table, name):
                read.add(None if table.db else name)
                if table.db or name not in bound:
                    parts = tuple(part.name for part in table.parts)
                    if is_closed:
                        raise _unbound(".".join(parts), relations)
                    self.database_tables.append(parts)
        return {name for name in read if name}

    def _refuse_unused(self, relations: Collection[str]) -> None:
        used = {name for _, name in self._placeholders()}
        unused = [f"the relation `{n}`" for n in relations if n.casefold() not in self.tables]
        unused += [f"`:{name}`" for name in self._values if name not in used]
        if unused:
            is_table = unused[0].strip("`:") in self.tables
            raise DeclarationError(
                f"the query never uses {unused[0]}",
                code="input.unused",
                hint="a text is a value; read a file with read(…)" if is_table else "",
            )


def _function_name(call: Any) -> str:
    named = isinstance(call, exp.Anonymous | exp.AnonymousAggFunc)
    name = (call.name if named else call.sql_name()).lower()
    return "generate_series" if isinstance(call, exp.GenerateSeries) else str(name)


def is_defined_above(table: Any, name: str) -> bool:
    """Whether a WITH defines the name for this place: not for its own body, unless it recurses."""
    node, within = table, None
    while node is not None:
        clause = node if isinstance(node, exp.With) else node.args.get("with_")
        if clause is not None and clause is not within:
            for each in clause.expressions:
                if each is within and not clause.args.get("recursive"):
                    break
                if each.alias.casefold() == name:
                    return True
        node, within = node.parent, node
    return False


def _file_refusal(what: str) -> DeclarationError:
    return _refusal(what, 'bind the file, as in sql("… FROM o", o=read("orders.csv"))')


def _unbound(name: str, relations: Collection[str]) -> DeclarationError:
    if re.search(r"[/\\]|\.(?:csv|tsv|parquet|jsonl?|gz|zst|xlsx|txt)$", name, re.IGNORECASE):
        return _file_refusal(f"the file `{shortened(name, 60)}`")
    hint = (
        did_you_mean(name, relations)
        or f"bind a relation to it, as in sql(…, {name.rpartition('.')[2]}=orders)"
    )
    return DeclarationError(
        f"the query reads `{shortened(name, 60)}`, and sees only what is bound to it",
        code="relation.unknown",
        hint=hint,
    )
