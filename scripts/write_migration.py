"""Write docs/migrating.md: what the importers make of the rules that their oracles judged.

python scripts/write_migration.py
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import yaml
from attrs import evolve

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from incql.importers import dqx  # noqa: E402
from incql.importers.formats import FORMATS, format_modules, read_rule_file  # noqa: E402
from incql.importers.rule_file import ImportedRule  # noqa: E402
from incql.storage import checks_from_dicts  # noqa: E402
from incql.syntax.printing import item_text  # noqa: E402
from tests.importers.examples import DQX_RULES, RULE_FILES  # noqa: E402

PAGE = ROOT / "docs" / "migrating.md"
_GENERATED = re.compile(r"(<!-- generated .*?-->\n).*(<!-- end -->\n)", re.DOTALL)
# Settings that many sorts of rule share, each of which gets a row too.
_SETTINGS = {
    "dbt": ("where", "severity", "error_if", "warn_if"),
    "great_expectations": ("mostly", "row_condition"),
    "soda": ("filter", "warn"),
    "odcs": ("severity",),
}
_NAMING_KEYS = ("id", "name", "description")
_LONGEST = 200


def _without_names(written, depth=2):
    if not isinstance(written, dict) or not depth:
        return written
    is_field = "name" in written and written.keys() & {"type", "logicalType"}
    kept = {k: v for k, v in written.items() if v != {} and (is_field or k not in _NAMING_KEYS)}
    return {key: _without_names(value, depth - 1) for key, value in kept.items()}


def _stated(rule):
    plain = _without_names(json.loads(json.dumps(rule.written, default=_number_or_text)))
    text = yaml.safe_dump(plain, default_flow_style=True, width=10**6, sort_keys=False)
    text = plain if isinstance(plain, str) else text.strip().removesuffix("...").strip()
    return text[1:-1] if isinstance(plain, dict) else text


def _number_or_text(value):
    try:
        return float(value)
    except TypeError:
        return str(value)


def _becomes(rule):
    bare = (evolve(check, is_named=False, advice=None, tags=()) for check in rule.checks)
    return [item_text(check, lambda frame: frame.label) for check in bare]


def _code(text):
    text = " ".join(text.split())
    text = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
    if "|" not in text and "`" not in text:
        return f"`{text}`"
    escaped = re.sub(r"[&<>|*_`\[\\]", lambda mark: f"&#{ord(mark[0])};", text)
    return f"<code>{escaped}</code>"


def _row(title, rules):
    if not rules:
        raise SystemExit(f"no case shows `{title}`")
    # An empty list is short, and shows nothing.
    rules = [each for each in rules if ": []" not in _stated(each)] or rules
    rule = min(rules, key=lambda each: len(_stated(each)) + sum(map(len, _becomes(each))))
    stated = _stated(rule).removeprefix(f"{title}: ")
    if title != rule.construct and rule.construct not in stated:
        stated = f"{rule.construct}: {stated}"
    example = _code(stated) if stated else ""
    return f"| `{title}` | {example} | {'<br>'.join(map(_code, _becomes(rule)))} |"


def _table(title, rules, constructs, settings=()):
    rules = [each for each in rules if each.refusal is None]
    rows = [_row(name, [r for r in rules if r.construct == name]) for name in constructs]
    rows += [
        _row(key, [r for r in rules if re.search(rf"\b{key}:", _stated(r))]) for key in settings
    ]
    return "\n".join(
        [f"## {title}\n", "| Rule | Such as | Becomes |", "| --- | --- | --- |", *rows]
    )


def _dqx_rules():
    for rule in DQX_RULES:
        call, checks = rule["check"], checks_from_dicts([rule])
        yield ImportedRule("", call["function"], call["arguments"], "", "", None, checks=checks)


def generated():
    """The page as it should be."""
    tables = []
    for name, module in zip(FORMATS, format_modules(), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            files = [read_rule_file(str(path), {}) for path in RULE_FILES[name](Path(folder))]
        rules = [rule for file in files for rule in file.rules]
        tables.append(_table(module.TITLE, rules, module.CONSTRUCTS, _SETTINGS.get(name, ())))
    tables.append(_table("DQX", _dqx_rules(), sorted(dqx.FUNCTIONS)))
    part = "\n\n".join(tables)
    return _GENERATED.sub(
        lambda found: f"{found[1]}\n{part}\n\n{found[2]}", PAGE.read_text("utf-8")
    )


if __name__ == "__main__":
    PAGE.write_text(generated(), encoding="utf-8")
