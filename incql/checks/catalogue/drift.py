"""A check that values are still spread as they were."""

from typing import Annotated

from incql.checks.arguments import Field, OtherRelation, choice, optional
from incql.checks.drift import MAX_DISTANCE, METHODS, DriftMethod, DriftRule, MaxDistance
from incql.checks.registry import check
from incql.ir.errors import DeclarationError


@check
def no_drift(
    field: Field,
    reference: OtherRelation,
    max_distance: MaxDistance = MAX_DISTANCE,
    method: Annotated[DriftMethod | None, optional(choice(*METHODS))] = None,
) -> DriftRule:
    """The values are spread as in another relation or a saved baseline, but for chance."""
    if method != "psi" and max_distance >= 1:
        raise DeclarationError("max_distance must be below 1, which no distance exceeds")
    return DriftRule(reference, field, float(max_distance), method)
