"""Scales, which cut a range of numbers into bins that are numbered from 1 and closed above."""

from __future__ import annotations

from decimal import Context, Decimal, localcontext

from attrs import field, frozen

from incql.checks import arguments
from incql.dq.fields import checked
from incql.frame.column import kind_of
from incql.ir.errors import DeclarationError

MAX_BINS = 100

Number = int | Decimal
_WORKING = Context(prec=60)
# An edge keeps as many digits as a float has, so that a tenth root of 1e20 is just 100.
_EDGE_DIGITS = 17
_JUST_ABOVE_ZERO = Decimal("1e-6")


def _finite(value: object) -> Number:
    number = arguments.frozen_value(value)
    if type(number) not in (int, Decimal):
        given = number if isinstance(number, float) else kind_of(value)
        raise DeclarationError(f"must be a finite number, not {given}")
    assert isinstance(number, int | Decimal)
    return number


def _bin_count(value: object) -> int:
    bins = _finite(value)
    if not isinstance(bins, int) or not 1 <= bins <= MAX_BINS:
        raise DeclarationError(f"must be a whole number from 1 to {MAX_BINS}, not {bins}")
    return bins


def _above(limit: int, value: object) -> Number:
    if (number := _finite(value)) <= limit:
        raise DeclarationError(f"must be above {limit}, not {number}")
    return number


def _power(value: object) -> Number:
    return _above(0, value)


def _base(value: object) -> Number:
    return _above(1, value)


@frozen(field_transformer=checked)
class Scale:
    """With `use_bin_zero`, the minimum alone is in one more bin, numbered 0."""

    min_val: Number = field(converter=_finite)
    max_val: Number = field(converter=_finite)

    def __attrs_post_init__(self) -> None:
        if self.min_val >= self.max_val:
            raise self._refusal("needs a `min_val` below its `max_val`")
        try:
            self.upper_edges()
        except ArithmeticError:
            raise self._refusal("has edges too large or too small to compute") from None

    @property
    def has_bin_zero(self) -> bool:
        return bool(getattr(self, "use_bin_zero", False))

    def upper_edges(self) -> list[Decimal]:
        """The largest value of each bin from 1 on."""
        low, high = Decimal(self.min_val), Decimal(self.max_val)
        with localcontext(_WORKING):
            edges = self._inner_edges(low, high)
            # Far from zero, the digits that tell the edges apart come after the leading ones.
            leading = max(low.adjusted() - (high - low).adjusted(), 0) if low else 0
        rounding = Context(prec=_EDGE_DIGITS + leading)
        return [*(min(max(rounding.plus(edge), low), high) for edge in edges), high]

    def _inner_edges(self, low: Decimal, high: Decimal) -> list[Decimal]:
        raise NotImplementedError

    def _refusal(self, reason: str) -> DeclarationError:
        return DeclarationError(f"{type(self).__name__}() {reason}")


def _equal_steps(low: Decimal, high: Decimal, bins: int) -> list[Decimal]:
    return [low + (high - low) * step / bins for step in range(1, bins)]


@frozen(field_transformer=checked)
class IdentityScale(Scale):
    """A bin for each integer of the range."""

    use_bin_zero: bool = field(default=False, converter=arguments.flag)

    def _inner_edges(self, low: Decimal, high: Decimal) -> list[Decimal]:
        if low != int(low) or high != int(high):
            raise self._refusal("needs whole numbers as its bounds")
        first = int(low) + self.use_bin_zero
        if high - first >= MAX_BINS:
            raise self._refusal(f"would need more than {MAX_BINS} bins")
        return [Decimal(edge) for edge in range(first, int(high))]


@frozen(field_transformer=checked)
class LinearScale(Scale):
    """Bins of equal width."""

    bins: int = field(default=MAX_BINS, converter=_bin_count)
    use_bin_zero: bool = field(default=False, converter=arguments.flag)

    def _inner_edges(self, low: Decimal, high: Decimal) -> list[Decimal]:
        return _equal_steps(low, high, self.bins)


@frozen(field_transformer=checked)
class MonomialScale(Scale):
    """Edges are equally spaced numbers to a power. A negative range is shifted to start at 0."""

    power: Number = field(converter=_power)
    bins: int = field(default=MAX_BINS, converter=_bin_count)
    use_bin_zero: bool = field(default=False, converter=arguments.flag)

    def _inner_edges(self, low: Decimal, high: Decimal) -> list[Decimal]:
        shift, inverse = max(-low, Decimal(0)), 1 / Decimal(self.power)
        roots = _equal_steps((low + shift) ** inverse, (high + shift) ** inverse, self.bins)
        return [root**self.power - shift for root in roots]


@frozen(field_transformer=checked)
class LogarithmicScale(Scale):
    """The logarithms of the edges are equally spaced, which is so in every base.

    A range from 0 or below is shifted to start at a millionth of its width.
    """

    base: Number = field(converter=_base)
    bins: int = field(default=MAX_BINS, converter=_bin_count)
    use_bin_zero: bool = field(default=False, converter=arguments.flag)

    def _inner_edges(self, low: Decimal, high: Decimal) -> list[Decimal]:
        shift = 0 if low > 0 else (high - low) * _JUST_ABOVE_ZERO - low
        logarithms = _equal_steps((low + shift).ln(), (high + shift).ln(), self.bins)
        return [logarithm.exp() - shift for logarithm in logarithms]


@frozen(field_transformer=checked)
class ExponentialScale(Scale):
    """Each bin is `base` times as wide as the one before."""

    base: Number = field(converter=_base)
    bins: int = field(default=MAX_BINS, converter=_bin_count)
    use_bin_zero: bool = field(default=False, converter=arguments.flag)

    def _inner_edges(self, low: Decimal, high: Decimal) -> list[Decimal]:
        base = Decimal(self.base)
        whole = base**self.bins - 1
        return [low + (high - low) * (base**step - 1) / whole for step in range(1, self.bins)]
