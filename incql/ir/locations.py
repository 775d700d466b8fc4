"""What the text of a location says, and how to show it without what is secret in it."""

from __future__ import annotations

import re
from urllib.parse import quote, unquote

from attrs import frozen

STANDARD_INPUT = "-"
_SECRET_KEY = (
    r"(?<![a-z/])(?:ssl|pg)?(?:pass(?:word|wd)?|pwd|secret|token|(?:api|account|access)_?key)"
)
# A password that should have been escaped is hidden too, so each reaches as far as it could.
_PASSWORDS = re.compile(
    r"(?:://|(?<=\w):/(?!/))[^:/]*:(?P<in_url>.*)(?=@)"
    r"|^(?!\w+:/)(?:jdbc:(?:\w+:)+\w+/|[\w.-]+:)(?P<after_user>[^/\\].*)(?=@[^/\\]*[:/(])"
    rf"|{_SECRET_KEY}\s*=\s*(?P<named>'(?:\\.|[^'])*'|\"[^\"]*\"|\{{[^}}]*\}}"
    r"|.*?(?=[&;]\s*[\w.]+=|;?$|\s+\w+\s*=))",
    re.IGNORECASE | re.DOTALL,
)
# A folder's name within a path, or at the start of one, which ends at a space if it is last.
_PARTITION = re.compile(
    r"(?:(?<=[/\\])|^)([^/\\\s=]+=)(?:[^/\\\n]*(?=[/\\])|(?!\s)\S*)|(?<=[\s`])([^/\\\s=]+=)[^/\\\s\"]+(?=[/\\])"
)


def _starred(match: re.Match[str]) -> str:
    return match[0].removesuffix(match[match.lastgroup or 0]) + "***"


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
            text = text.replace(match[0], _starred(match))
        return text

    def hidden_in(self, message: str) -> str:
        """A message, less the passwords of this location that it may quote in any form."""
        for password in self.passwords:
            bare = password.strip("'\"{}") or password
            for form in dict.fromkeys((password, bare, unquote(bare), quote(bare, safe=""))):
                # A password such as `a` must not take every such letter out of the words.
                whole = rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
                message = re.sub(whole, "***", message)
        return message


def without_partition_values(text: str) -> str:
    """A folder such as `patient=4711` holds a cell's value."""
    return _PARTITION.sub(lambda match: f"{match[1] or match[2]}…", text)
