"""What the text of a location says, and how to show it without what is secret in it."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from attrs import frozen

STANDARD_INPUT = "-"
_SECRET_KEY = (
    r"(?<![\w/])\w*?(?:pass(?:word|wd|phrase)|(?<![a-z])pass|pwd|secret|token"
    r"|(?:api|account|access)_?key)"
)
# A password that should have been escaped is hidden too, so each reaches as far as it could.
_PASSWORDS = re.compile(
    r"(?:://|(?<=\w):/(?!/))[^:/]*:(?P<in_url>.*)(?=@)"
    r"|^(?!\w+:/)(?:jdbc:(?:\w+:)+\w+/|[\w.-]+:)(?P<after_user>[^/\\].*)(?=@[^/\\]*[:/(])"
    rf"|{_SECRET_KEY}\s*=\s*(?P<named>'(?:\\.|[^'])*'|\"[^\"]*\"|\{{[^}}]*\}}"
    r"|.*?(?=[&;]\s*[\w.]+=|;?$|\s+\w+\s*=))",
    re.IGNORECASE | re.DOTALL,
)
_PARTITION = re.compile(r"(?:(?<=[/\\])|^)([^/\\=]+=)[^/\\]*")
# In a message, a path starts after a space, and ends at one.
_PARTITION_IN_TEXT = re.compile(
    r"(?:(?<=[/\\])|^)([^/\\\s=]+=)(?:[^/\\\n]*(?=[/\\])|(?!\s)\S*)"
    r"|(?<=[\s`])([^/\\\s=]+=)[^/\\\s\"]+(?=[/\\])"
)


def _starred(match: re.Match[str]) -> str:
    return match[0].removesuffix(match[match.lastgroup or 0]) + "***"


def _in_any_escaping(text: str) -> str:
    """A pattern for the text as JSON, HTML, SQL, a URL, `repr` or `Path` may spell it."""

    def spellings(character: str) -> str:
        if character.isascii() and character.isalnum():
            return character
        forms = {character, html.escape(character), json.dumps(character)[1:-1]}
        forms |= {quote(character, errors="replace"), repr(character)[1:-1]}
        either = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
        # SQL doubles a quote.
        return rf"(?:\\*(?:{either}))" + "{1,2}" * (character in "'\"")

    slash = spellings("/")
    return "".join(map(spellings, text)).replace(slash * 2, slash + "+")


@frozen
class Location:
    """A path, a URL or a connection string, as the user wrote it."""

    text: str

    @property
    def scheme(self) -> str | None:
        """`postgresql` of `postgresql+psycopg://…`."""
        match = re.match(r"([A-Za-z][A-Za-z0-9]*)(?:\+\w+)?://", self.text)
        return match[1].lower() if match else None

    @property
    def is_url(self) -> bool:
        return "://" in self.text

    @property
    def s3_key(self) -> str | None:
        """`bucket/key` of `s3://bucket/key`."""
        return self.text.partition("://")[2] if self.scheme == "s3" else None

    @property
    def is_s3(self) -> bool:
        return self.s3_key is not None

    @property
    def is_local(self) -> bool:
        """Whether it names files of this machine."""
        return self.text != STANDARD_INPUT and not self.is_url

    @property
    def passwords(self) -> list[str]:
        return [found for m in _PASSWORDS.finditer(self.text) if (found := m[m.lastgroup or 0])]

    @property
    def shown(self) -> str:
        """The text without its passwords."""
        return _PASSWORDS.sub(_starred, self.text)

    def hidden_where_quoted(self, text: str) -> str:
        """For any text: a password goes only where what stands before it here does too."""
        for match in _PASSWORDS.finditer(self.text):
            secret = match[match.lastgroup or 0]
            before = _in_any_escaping(match[0].removesuffix(secret))
            text = (
                re.sub(f"({before}){_in_any_escaping(secret)}", r"\1***", text) if secret else text
            )
        return text

    def hidden_in(self, message: str) -> str:
        """A message, less the passwords of this location that it may quote in any form."""
        for password in self.passwords:
            bare = password.strip("'\"{}") or password
            for form in dict.fromkeys((password, bare, unquote(bare))):
                # A password such as `a` must not take every such letter out of the words.
                whole = rf"(?<![^\W_]){_in_any_escaping(form)}(?![^\W_])"
                message = re.sub(whole, "***", message)
        return message


def without_partition_values(path: str) -> str:
    """A folder such as `patient=4711` holds a cell's value."""
    return _PARTITION.sub(r"\1…", path)


def without_partitions_in(text: str, paths: Iterable[str]) -> str:
    """The same for a message. Only of the `paths` that it may quote is it known where they end."""
    for path in sorted(paths, key=len, reverse=True):
        text = text.replace(path, without_partition_values(path))
    return _PARTITION_IN_TEXT.sub(lambda match: f"{match[1] or match[2]}…", text)
