"""The names of the formats, which the command line needs before it has loaded anything."""

from typing import Literal, get_args

Format = Literal["text", "json", "junit", "sarif", "markdown", "github", "html"]
FORMATS: tuple[Format, ...] = get_args(Format)
EXTENSIONS = {
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".md": "markdown",
    ".sarif": "sarif",
    ".txt": "text",
    ".xml": "junit",
}
