"""A bound expression: its value, and what could have left that value unknown."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from attrs import evolve, field, frozen

from incql.ir import types
from incql.ir.build import (
    FALSE,
    NAN,
    NULL,
    all_of,
    any_of,
    call,
    case,
    concatenated,
    is_null,
    is_present,
    negated,
    when,
)
from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.literals import FINER_DIGITS
from incql.ir.tables import FileSchema, Original, TableColumn
from incql.ir.types import DataType, Kind, Scalar
from incql.plan.bind.precision import is_large, loses_digits

Conversion = Callable[["Bound"], "Bound"]
# Down to this share of a rounded number, its error stays within what `too_close` allows for.
_CANCELLED = 1e-2


@frozen(cache_hash=True)
class Taint:
    """A NaN or a cell that does not convert. `when` is true in the rows that hold one."""

    when: Expr
    column: str | None
    cell: Expr
    wanted: str = "a number"

    def only(self, condition: Expr) -> Taint:
        return evolve(self, when=all_of(condition, self.when))


class ErrorCell(Taint):
    """An error such as `#REF!`. Unlike other strays, it does not even serve as text or a key."""

    __slots__ = ()


@frozen
class Term:
    """An integer or decimal expression."""

    value: Expr
    type: DataType


@frozen
class Ratio:
    """A float's exact value. The denominator is positive; a null in either means there is none."""

    numerator: Term
    denominator: Term | None = None


@frozen(eq=False)
class SourceColumn:
    """The column of a source that a bound value is, for as long as it is this `value`."""

    value: Expr
    name: str
    place: int
    schemas: tuple[FileSchema, ...]
    original: Original | None

    def mapped(self, change: Callable[[Expr], Expr]) -> SourceColumn:
        original = self.original and evolve(self.original, cell=change(self.original.cell))
        return evolve(self, value=change(self.value), original=original)


@frozen(eq=False)
class Meant:
    """The number or span that a bound value stands for, for as long as it is this `cell`."""

    cell: Expr
    value: Bound
    unit: str
    scale: Decimal

    def mapped(self, change: Callable[[Expr], Expr]) -> Meant:
        return evolve(self, cell=change(self.cell), value=self.value.mapped(change))

    def is_like(self, other: Meant) -> bool:
        are_alike = self.value.type.is_number == other.value.type.is_number
        return are_alike and (self.unit, self.scale) == (other.unit, other.scale)


@frozen
class Bound:
    """A typed value of each row, with the taints that could leave it unknown.

    A taint explains a value that is null or NaN; beside any other value it means nothing.
    """

    value: Expr
    type: DataType
    nans: tuple[Taint, ...] = ()
    strays: tuple[Taint, ...] = ()
    # The cell as a text file has it, for a column that was typed from text.
    written: Expr | None = None
    exact: Ratio | None = None
    # The column that it is, if it is no more than one.
    column: str | None = None
    doubt: ExecutionDiagnostic | None = None
    # True where a float or a time stands for an exact one that has more digits than were kept.
    rounded: Expr = FALSE
    # The text that has all those digits, where the value is no more than that text, converted.
    digits: Expr | None = None
    # Whether it is one of several given values, which an output must hand on as it was.
    is_picked: bool = False
    # True where those lost digits could have changed the value, so that no check may use it.
    undecided: Expr = FALSE
    # For a text that was picked from several: the pick made again, of each one converted.
    repick: Callable[[Conversion], Bound] | None = field(default=None, eq=False)
    scanned: SourceColumn | None = field(default=None, eq=False)
    meant: Meant | None = field(default=None, eq=False)

    @property
    def meaning(self) -> Meant | None:
        """What cells such as `$9.50` and `9:00` stand for, if no step has changed them."""
        return self.meant if self.meant and self.meant.cell == self.value else None

    @property
    def errors(self) -> tuple[Taint, ...]:
        return tuple(taint for taint in self.strays if isinstance(taint, ErrorCell))

    @property
    def origin(self) -> SourceColumn | None:
        """Where it comes from, if no step has changed it."""
        return self.scanned if self.scanned and self.scanned.value == self.value else None

    @property
    def exact_term(self) -> Term | None:
        """A float's exact value, where that is no quotient."""
        return self.exact.numerator if self.exact and not self.exact.denominator else None

    @property
    def constant(self) -> Scalar:
        return self.value.value if isinstance(self.value, Literal) else None

    @property
    def is_float(self) -> bool:
        return self.type.kind is Kind.FLOAT

    @property
    def may_be_nan(self) -> bool:
        if isinstance(self.value, Cast) and (was := self.value.operand.type) and was.is_exact:
            return False
        return self.is_float and (self.constant is None or self.constant != self.constant)

    @property
    def is_denied(self) -> bool:
        """Whether the database lets this role know the column, but not read it."""
        return self.doubt is not None and self.doubt.code == "engine.denied"

    def trusted(self) -> Bound:
        if self.doubt is not None:
            raise PlanError(self.doubt.message, code=self.doubt.code)
        return self

    def comparable(self) -> Expr:
        """The value with NaN as null, since engines rank NaN each in their own way."""
        self.trusted()
        return call("without_nan", self.value) if self.may_be_nan else self.value

    def unfit_for_sums(self) -> Expr:
        """A difference or remainder of large numbers may be nothing but their lost digits."""
        return all_of(is_large(self.value), self.rounded)

    def cancelled_in(self, result: Expr, share: float = _CANCELLED) -> Expr:
        """Whether a result is so much smaller than this value that its lost digits count."""
        is_small = call("lt", call("abs", result), call("multiply", call("abs", self.value), share))
        return all_of(self.rounded, is_small)

    def all_nans(self) -> tuple[Taint, ...]:
        """The NaNs that it read, and the one that it may have made."""
        if not self.may_be_nan:
            return self.nans
        own = nan_taint(self.value, self.column)
        return merged(self.nans, [own])

    def missing(self) -> Expr:
        """Whether the value is null. NaN and a stray cell are values."""
        if self.written is not None:
            # Where every written cell has a value, the value is cheaper to ask.
            has_gaps = self.strays or self.doubt or self.type.kind is Kind.NULL
            return is_null(self.written if has_gaps else self.value)
        return all_of(is_null(self.value), is_null(when(tainted(self.faults()), Literal(1))))

    def faults(self) -> tuple[Taint, ...]:
        """The taints that make the value null."""
        return self.strays if self.is_float else merged(self.strays, self.nans)

    def stray_cell(self) -> Expr:
        return when(is_null(self.value), case(*((t.when, t.cell) for t in self.strays)))

    def fault_cell(self) -> Expr:
        """The stray cell or NaN that left the value null."""
        return when(is_null(self.value), case(*((t.when, t.cell) for t in self.faults())))

    def text(self) -> Expr:
        """The value as reports show it."""
        if self.written is not None:
            return self.written
        shown = as_text(self.value, self.type)
        return call("coalesce", shown, self.fault_cell()) if self.faults() else shown

    def unknown_where(self, *, nans: Sequence[Taint] = (), strays: Sequence[Taint] = ()) -> Bound:
        """The same value, but for the rows that have one of these taints."""
        if not (nans or strays):
            return self
        is_stray, is_nan = tainted(strays), tainted(nans)
        nan = Cast(NAN, self.type) if self.is_float else NULL
        exact, repick = self.exact, self.repick
        if exact is not None:
            top = when(any_of(is_stray, is_nan), NULL, exact.numerator.value)
            exact = evolve(exact, numerator=Term(top, exact.numerator.type))

        def again(convert: Conversion) -> Bound:
            assert repick is not None
            return repick(convert).unknown_where(nans=nans, strays=strays)

        return evolve(
            self,
            value=case((is_stray, NULL), (is_nan, nan), otherwise=self.value),
            nans=merged(self.nans, nans),
            strays=merged(self.strays, strays),
            written=None,
            exact=exact,
            repick=repick and again,
        )

    def mapped(self, change: Callable[[Expr], Expr]) -> Bound:
        """The same, with each of its expressions changed."""

        def taints(given: tuple[Taint, ...]) -> tuple[Taint, ...]:
            return tuple(evolve(t, when=change(t.when), cell=change(t.cell)) for t in given)

        def term(given: Term) -> Term:
            return Term(change(given.value), given.type)

        def flag(given: Expr) -> Expr:
            return given if given == FALSE else change(given)

        exact = self.exact
        if exact is not None:
            exact = Ratio(term(exact.numerator), exact.denominator and term(exact.denominator))
        return evolve(
            self,
            value=change(self.value),
            nans=taints(self.nans),
            strays=taints(self.strays),
            written=self.written and change(self.written),
            exact=exact,
            rounded=flag(self.rounded),
            digits=self.digits and change(self.digits),
            undecided=flag(self.undecided),
            repick=None,
            meant=self.meaning and self.meaning.mapped(change),
            scanned=self.origin and self.origin.mapped(change),
        )


def as_text(value: Expr, of: DataType) -> Expr:
    if of.kind is Kind.TEXT:
        return value
    if of.kind is Kind.DECIMAL and of.precision == of.scale:
        # With no room for a whole digit, DuckDB writes `.5`.
        value = Cast(value, types.decimal(of.precision + 1, of.scale))
    return call("float_text", value) if of.kind is Kind.FLOAT else Cast(value, types.TEXT)


def listed_text(values: Sequence[Bound]) -> Expr:
    """The values as one text, with commas between them."""
    texts = (call("coalesce", value.text(), "null") for value in values)
    return concatenated([part for text in texts for part in (Literal(", "), text)][1:])


def nan_taint(value: Expr, column: str | None) -> Taint:
    return Taint(call("is_nan", value), column, Literal("NaN"))


def stray_taint(text: Expr, value: Expr, column: str | None, wanted: DataType) -> Taint:
    name = "number" if wanted.is_number else wanted.name
    return Taint(all_of(is_present(text), is_null(value)), column, text, f"a {name}")


def merged(*groups: Iterable[Taint]) -> tuple[Taint, ...]:
    return tuple(dict.fromkeys(t for group in groups for t in group if t.when != FALSE))


def tainted(taints: Iterable[Taint]) -> Expr:
    return any_of(*(taint.when for taint in taints))


def unknowns(values: Sequence[Bound]) -> tuple[tuple[Taint, ...], tuple[Taint, ...]]:
    """The NaNs and the strays that leave any of the values unknown."""
    return (
        merged(t.only(is_null(each.comparable())) for each in values for t in each.all_nans()),
        merged(t.only(is_null(each.value)) for each in values for t in each.strays),
    )


def may_be_rounded(of: DataType) -> bool:
    return of.kind in (Kind.FLOAT, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME, Kind.DURATION)


def finely_written(moment: Bound, text: Expr) -> Bound:
    """A time whose text may have more digits than its microseconds."""
    return evolve(moment, rounded=call("search", text, FINER_DIGITS), digits=text)


def derived(value: Expr, of: DataType, *operands: Bound, exact: Ratio | None = None) -> Bound:
    """A value computed from operands, which inherits their taints."""
    keeps_nan = of.kind is Kind.FLOAT
    nans = merged(*(operand.nans if keeps_nan else operand.all_nans() for operand in operands))
    strays = merged(*(operand.strays for operand in operands))
    rounded = any_of(*(operand.rounded for operand in operands)) if may_be_rounded(of) else FALSE
    undecided = any_of(*(operand.undecided for operand in operands))
    return Bound(value, of, nans, strays, exact=exact, rounded=rounded, undecided=undecided)


def constant(value: Scalar) -> Bound:
    of = types.of_value(value)
    if of.kind is Kind.FLOAT and not isinstance(value, float):
        return Bound(Literal(float(str(value))), of)
    return Bound(Literal(value), of)


def null_of(of: DataType) -> Bound:
    return Bound(NULL if of.kind is Kind.NULL else Cast(NULL, of), of)


def of_column(column: TableColumn) -> Bound:
    bound = _typed(column)
    if column.has_nanoseconds:
        bound = finely_written(bound, bound.text())
    if column.is_error is not None:
        error = ErrorCell(column.is_error, column.name, bound.text(), "a value, not an error")
        value = bound.value if bound.written else when(negated(column.is_error), bound.value)
        bound = evolve(bound, value=value, strays=(error, *bound.strays))
    if (meaning := column.meaning) is None:
        return bound
    value_meant = of_column(evolve(meaning.column, name=column.name, is_error=column.is_error))
    return evolve(bound, meant=Meant(bound.value, value_meant, meaning.unit, meaning.scale))


def _typed(column: TableColumn) -> Bound:
    value, name = column.value, column.name
    has_strays = column.has_strays and column.written is not None
    spelled = column.written if column.type.kind is Kind.FLOAT else None
    return Bound(
        value,
        column.type,
        nans=(nan_taint(value, name),) if column.type.kind is Kind.FLOAT else (),
        strays=(stray_taint(column.written or NULL, value, name, column.type),)
        if has_strays
        else (),
        written=column.written,
        exact=column.exact and Ratio(Term(*column.exact)),
        column=name,
        doubt=warning(column.doubt_code, column.doubt) if column.doubt else None,
        rounded=loses_digits(spelled, column.exact and column.exact[1]) if spelled else FALSE,
        digits=spelled,
    )
