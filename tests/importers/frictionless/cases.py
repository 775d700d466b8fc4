"""Packages whose verdicts `record_verdicts.py` takes from frictionless. Standard library only."""

import csv
import io
import json
import random
from pathlib import Path

VERSION_2 = "https://datapackage.org/profiles/2.0/datapackage.json"
NUMBERS = ["0", "5", "05", "+5", "-1", "10", "11", "5.0", "2.5", "2e1", "NaN", "INF", "-inf", "x"]
NUMBERS += ["1,000", "1,5", "NA", "$5", "5%", "", "7", "7", "(3)", "0x10"]
DATES = ["2024-02-29", "2023-02-29", "2024-1-5", "2024-01-05", "05/01/2024", "2024-01-05 10:00"]
DATES += ["2020-01-01", "2019-12-31", "NA", ""]
TIMES = ["2024-01-05T10:00:00Z", "2024-01-05T12:00:00+02:00", "2024-01-05T10:00Z", "2024-01-05"]
TIMES += ["2019-12-31T23:59:59Z", "2024-13-05T10:00:00Z", "2024-01-05T10:00:00.5Z", "x", ""]
WORDS = ["ab", "xaby", "AB", "zz", "zz", "", "NA", "null", "é", "1", "1.0", "01", "a b", "-"]
TRUTHS = ["true", "True", "TRUE", "tRue", "1", "0", "false", "yes", "no", "wahr", ""]
LIMITS = {"minimum": 0, "maximum": 10, "unique": True, "required": True}
OPEN_LIMITS = {"exclusiveMinimum": 0, "exclusiveMaximum": 10, "enum": [5, "7"]}
OF_TEXT = {"required": True, "unique": True, "minLength": 2, "maxLength": 3, "pattern": "ab"}

# Each field with its cells.
FIELDS = {
    "integer": ({"type": "integer", "constraints": LIMITS}, NUMBERS),
    "integer_open": ({"type": "integer", "constraints": OPEN_LIMITS}, NUMBERS),
    "integer_unit": ({"type": "integer", "bareNumber": False, "constraints": LIMITS}, NUMBERS),
    "number": ({"type": "number", "constraints": LIMITS}, NUMBERS),
    "number_open": ({"type": "number", "constraints": OPEN_LIMITS}, NUMBERS),
    "number_group": ({"type": "number", "groupChar": ",", "constraints": LIMITS}, NUMBERS),
    "number_comma": (
        {"type": "number", "decimalChar": ",", "constraints": {"minimum": "1,5"}},
        [*NUMBERS, "1,49"],
    ),
    "number_german": (
        {"type": "number", "decimalChar": ",", "groupChar": ".", "constraints": {"maximum": 1000}},
        ["1.000", "1.000,01", "999,9", "1,2,3", "1.5"],
    ),
    "number_unit": (
        {"type": "number", "bareNumber": False, "constraints": LIMITS},
        ["€5.5", "5.50 EUR", "-2%", "EUR", "11 m", "1 to 2"],
    ),
    "own_missing": (
        {"type": "integer", "missingValues": ["NA", ""], "constraints": LIMITS},
        NUMBERS,
    ),
    "none_missing": ({"type": "integer", "missingValues": [], "constraints": LIMITS}, NUMBERS),
    "text": ({"constraints": OF_TEXT}, WORDS),
    "text_enum": ({"type": "string", "constraints": {"enum": ["ab", "1", "NA"]}}, WORDS),
    "text_dash": ({"type": "string", "missingValues": ["-"], "constraints": OF_TEXT}, WORDS),
    "digits": ({"type": "string", "constraints": OF_TEXT}, ["1", "1.0", "10", "10", "1000"]),
    "spelled": ({"constraints": {"pattern": r"(?P<a>\u00e9|\x41)[B\u0043]?"}}, WORDS),
    "any": ({"type": "any", "constraints": {"required": True, "enum": ["ab"]}}, WORDS),
    "email": ({"format": "email"}, ["a@example.org", "a.b+c@ex.co.uk", "a@b", "a b@c.org", "a"]),
    "uri": ({"format": "uri"}, ["https://example.org/a?b", "urn:x:1", "example.org", "/a"]),
    "uuid": ({"format": "uuid"}, ["0" * 32, "12345678-1234-1234-1234-123456789abC", "0" * 31, "x"]),
    "binary": ({"format": "binary"}, ["dGVzdA==", "dGVz", "dGVzd", "dGVzdA"]),
    "boolean": ({"type": "boolean", "constraints": {"enum": [True], "unique": True}}, TRUTHS),
    "boolean_own": ({"type": "boolean", "trueValues": ["yes"], "falseValues": ["no"]}, TRUTHS),
    "date": ({"type": "date", "constraints": {"minimum": "2020-01-01", "unique": True}}, DATES),
    "date_layout": (
        {"type": "date", "format": "%d/%m/%Y", "constraints": {"maximum": "02/01/2024"}},
        [*DATES, "02/01/2024", "01/02/2024", "1/1/2024", "31/04/2023"],
    ),
    "date_year": ({"type": "date", "format": "%Y"}, ["2024", "24", "2024-01"]),
    "date_any": (
        {"type": "date", "format": "any"},
        ["2024-01-05", "2024-01-06", "2024-01-07", "2024-01", "2024", "2023-02-30", "soon"],
    ),
    "datetime": (
        {"type": "datetime", "constraints": {"minimum": "2020-01-01T00:00:00Z", "unique": True}},
        TIMES,
    ),
    "datetime_layout": (
        {
            "type": "datetime",
            "format": "%d.%m.%Y %H:%M",
            "constraints": {"minimum": "02.01.2024 10:00"},
        },
        [
            "02.01.2024 10:00",
            "02.01.2024 09:59",
            "01.02.2024 00:00",
            "02.01.2024",
            "02.01.2024 24:00",
        ],
    ),
    "time": (
        {"type": "time", "constraints": {"maximum": "12:00:00"}},
        ["12:00:00", "12:00:01", "08:30:00.5", "08:30", "25:00:00", "8:30:00"],
    ),
    "time_layout": ({"type": "time", "format": "%H:%M"}, ["08:30", "8:30", "24:00", "08:30:00"]),
    "year": (
        {"type": "year", "constraints": {"minimum": 2000}},
        ["2000", "1999", "99", "20000", "x"],
    ),
    "yearmonth": (
        {"type": "yearmonth", "constraints": {"minimum": "2024-02"}},
        ["2024-02", "2024-01", "2024-3", "2024-13", "2024", "2024-02-01"],
    ),
    "duration": ({"type": "duration"}, ["P1Y2M3DT4H5M6.5S", "PT1H", "P2W", "P", "1 day", "P1H"]),
    "point": (
        {"type": "geopoint"},
        ["180,90", "-180.0, -90", "181,0", "0,91", "1", "1,2,3", "a,b", ""],
    ),
    "point_array": (
        {"type": "geopoint", "format": "array"},
        ["[90, 45]", "[190, 45]", "[1]", "1,2"],
    ),
    "point_object": (
        {"type": "geopoint", "format": "object"},
        ['{"lon": 9, "lat": 4}', '{"lon": 9, "lat": 94}', '{"lon": 9, "x": 4}', "x", '{"lon": 9}'],
    ),
    "object": ({"type": "object"}, ['{"a": 1}', "{}", "[1]", "{a}", "1"]),
    "array": (
        {"type": "array", "constraints": {"minLength": 1, "maxLength": 2}},
        ["[1]", "[]", "[1, 2, 3]", '{"a": 1}', "[1,", "x"],
    ),
    "list": (
        {"type": "list", "itemType": "integer", "delimiter": ";", "constraints": {"maxLength": 2}},
        ["1", "1;2", "1;2;3", "1;x", "1;"],
    ),
}


def _text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def _cells():
    """Each cell occurs once, and the rest of its column is drawn from its list."""
    draw, columns = random.Random(19), {"row": [str(n) for n in range(40)]}
    for name, (_, cells) in FIELDS.items():
        columns[name] = [*cells, *draw.choices(cells, k=40 - len(cells))]
        draw.shuffle(columns[name])
    fields = [{"name": "row", "type": "integer"}]
    fields += [{"name": name, **field} for name, (field, _) in FIELDS.items()]
    return {"schema": {"fields": fields}}, _text([columns, *zip(*columns.values(), strict=True)])


def _schema(*names, **more):
    fields = [{"name": n, "type": "integer" if n in ("id", "boss") else "string"} for n in names]
    return {"schema": {"fields": fields, **more}}


def _refers(fields, resource, theirs):
    return [{"fields": fields, "reference": {"resource": resource, "fields": theirs}}]


PAIRS = "id,code\n1,a\n1,b\n01,a\n2,\n2,\n,c\n3,1.0\n"
REQUIRED = [{"name": "id", "type": "integer", "constraints": {"required": True}}, {"name": "code"}]
RESOURCES = {
    "cells": _cells(),
    "key": (_schema("id", "code", primaryKey="id"), PAIRS),
    "pair": (_schema("id", "code", primaryKey=["id", "code"]), PAIRS),
    "null_part": (_schema("id", "code", primaryKey=["id", "code"]), "id,code\n1,\n,a\n1,a\n"),
    "null_key": (_schema("id", "code", "x", primaryKey=["id", "code"]), "id,code,x\n1,a,x\n,,x\n"),
    "child": (
        _schema("id", "code", foreignKeys=_refers("id", "key", "id")),
        "id,code\n01,a\n9,b\n,c\n",
    ),
    "text_child": (
        _schema("id", "code", foreignKeys=_refers("code", "key", "code")),
        "id,code\n1,1\n2,1.0\n3,\n",
    ),
    "pair_child": (
        _schema("id", "code", "x", foreignKeys=_refers(["id", "code"], "pair", ["id", "code"])),
        "id,code,x\n1,b,x\n1,c,x\n2,,x\n1,,x\n,c,x\n,a,x\n,,x\n",
    ),
    "staff": (
        _schema("id", "boss", foreignKeys=_refers("boss", "", "id")),
        "id,boss\n1,\n2,1\n3,4\n",
    ),
    "markers": (
        {"schema": {"fields": REQUIRED, "missingValues": ["", "-", "NaN"]}},
        "id,code\n1,a\n-,a\nNaN,a\nNA,a\n,a\n",
    ),
    "no_empty": (
        {"schema": {"fields": REQUIRED, "missingValues": ["NA"]}},
        "id,code\n1,\nNA,a\n,a\n",
    ),
    "blank": (_schema("id", "code"), "id,code\n1,a\n\n,\n2,b\n"),
    "blank_skipped": (
        _schema("id", "code") | {"dialect": {"skipBlankRows": True}},
        "id,code\n1,a\n\n2,b\n",
    ),
    "ragged": (_schema("id", "code"), "id,code\n1,a\n2\n3,c,d\n4,e\n"),
    "swapped": (_schema("a", "b"), "b,a\nx,y\n"),
    "extra": (_schema("a", "b"), "a,b,c\nx,y,z\n"),
    "capitals": (_schema("a", "b"), "A,b\nx,y\n"),
    "any_case": (_schema("a", "b") | {"dialect": {"headerCase": False}}, "A,b\nx,y\n"),
    "equal": (_schema("a", "b", fieldsMatch="equal"), "b,a\nx,y\n"),
    "subset": (_schema("a", "b", fieldsMatch="subset"), "b,c,a\nx,y,z\n"),
    "superset": (_schema("a", "b", fieldsMatch="superset"), "a,b,c\nx,y,z\n"),
    "quoted": (
        _schema("id", "code") | {"dialect": {"delimiter": ";", "quoteChar": "'"}},
        "id;code\n1;'a;b'\n1,5;c\n",
    ),
    "escaped": (
        _schema("id", "code") | {"dialect": {"csv": {"escapeChar": "\\", "doubleQuote": False}}},
        'id,code\n1,"a\\"b"\nx,c\n',
    ),
    "spaced": (
        {
            "schema": {
                "fields": [
                    {"name": "code", "constraints": OF_TEXT},
                    {"name": "id", "type": "integer", "constraints": LIMITS},
                ],
                "missingValues": ["", "NA"],
            },
            "dialect": {"delimiter": ",", "skipInitialSpace": True},
        },
        "code,id\nab, 1\n  ab,1\n a,  \n NA, 11\n , 3\n",
    ),
    "no_schema": ({}, "id,code\n1,a\n2,b,c\n3,c\n"),
    "headless": ({"schema": {"fields": REQUIRED}, "dialect": {"header": False}}, "1,a\n,b\nx,c\n"),
    "titled": (
        _schema("id", "code") | {"dialect": {"headerRows": [2]}},
        "Title,\nid,code\n1,a\nx,b\n",
    ),
    "counted": (_schema("id", "code") | {"rows": 3}, "id,code\n1,a\n2,b\n"),
    "well_counted": (
        _schema("id", "code") | {"rows": 2, "encoding": "cp1250"},
        "id,code\n1,a\n2,b\n",
    ),
}
# Version 2 of the standard has these, and the tool passes over them.
BEYOND_THE_TOOL = {
    "sizes": (
        {
            "schema": {
                "fields": [
                    {"name": "id", "type": "integer", "categories": [{"value": 1, "label": "one"}]},
                    {"name": "size", "categories": ["S", "M"]},
                ],
                "uniqueKeys": [["id", "size"]],
            }
        },
        "id,size\n1,S\n01,S\n2,M\n1,s\n,M\n,M\n",
    )
}


def write_package(folder, listed=RESOURCES):
    resources = []
    for name, (stated, text) in listed.items():
        Path(folder, f"{name}.csv").write_text(text, "utf-8", newline="")
        resources.append({"name": name, "path": f"{name}.csv", **stated})
    path = Path(folder, "datapackage.json")
    path.write_text(json.dumps({"$schema": VERSION_2, "resources": resources}, indent=1), "utf-8")
    return path
