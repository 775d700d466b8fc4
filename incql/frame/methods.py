"""The base classes of an expression. The generated stub beside this file lists its methods."""


class Checkable:
    """An assertion or a condition. Type checkers take a list of both for a list of these."""

    __slots__ = ()


class ExpressionMethods(Checkable):
    """The functions and modifiers, which `ColumnExpr` finds by name."""

    __slots__ = ()
