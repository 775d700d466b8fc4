"""The text that ids are hashed from. It stays as it is, however the records change."""

from __future__ import annotations

import hashlib

import attrs

from incql.ir.expressions import Constants

# For each record: its name in ids, then its fields in their order there. A field that is added
# to a record changes no id. List it after a `+` to tell apart the records in which it is set.
_FORMS = {
    "FileSource": "FileSource path format options",
    "IcebergTable": "IcebergTable name snapshot",
    "InMemoryTable": "HandedTable fingerprint",
    "NamedRelation": "NamedRelation name",
    "CatalogTable": "CatalogTable name engine +connection",
    "Column": "Column name",
    "Literal": "Literal value",
    "Call": "Call function arguments",
    "SortKey": "SortKey value descending",
    "Scan": "Scan source",
    "QueryScan": "QueryScan source",
    "SqlQuery": "SqlQuery sql relations values +connection",
    "Filter": "Filter input condition",
    "Project": "Project input outputs keep",
    "Aggregate": "Aggregate input keys outputs",
    "Sort": "Sort input keys",
    "Limit": "Limit input count offset",
    "Rename": "Rename input names",
    "Drop": "Drop input fields",
    "Convert": "Convert input field type output on_error default",
    "Clean": "Clean input fields operations",
    "Replace": "Replace input field find replacement match_mode case_sensitive",
    "Split": "Split input field delimiter outputs keep_source trim_parts",
    "Concat": "Concat input parts output separator skip_empty overwrites",
    "Defaults": "Defaults input fields value when",
    "Explode": "Explode input field output index keep_empty",
    "Dedupe": "Dedupe input keys order_by",
    "KeyJoin": "KeyJoin left right how keys key_type case_sensitive trim_strings nulls_equal "
    "right_prefix validate",
    "Union": "Union left right",
    "Routed": "Routed input checks part",
    "Classified": "Classified input signals",
    "Summarized": "Summarized input signals",
    "BooleanSignal": "BooleanSignal name assertion none_is_ok",
    "BinSignal": "BinSignal name column scale",
    "IdentityScale": "IdentityScale min_val max_val use_bin_zero",
    "LinearScale": "LinearScale min_val max_val bins use_bin_zero",
    "MonomialScale": "MonomialScale min_val max_val power bins use_bin_zero",
    "LogarithmicScale": "LogarithmicScale min_val max_val base bins use_bin_zero",
    "ExponentialScale": "ExponentialScale min_val max_val base bins use_bin_zero",
}


def identity_text(value: object) -> str:
    if isinstance(value, Constants):  # As the literals that it stands for.
        return ", ".join(f"Literal(value={each!r})" for each in value.values)
    if isinstance(value, list | tuple):
        items = ", ".join(map(identity_text, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if not attrs.has(kind := type(value)):
        return repr(value)  # A constant, as Python spells it.
    if kind.__name__ == "QualityAssertion":
        return f"QualityAssertion({value._spelled_in_ids()})"  # type: ignore[attr-defined]
    name, *fields = _FORMS[kind.__name__].split()
    spelled = (
        f"{each.lstrip('+')}={identity_text(held)}"
        for each in fields
        if (held := getattr(value, each.lstrip("+"))) or not each.startswith("+")
    )
    return f"{name}({', '.join(spelled)})"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:20]
