"""The names of the formats, which the command line needs before it has loaded anything."""

FORMATS = ("text", "json", "junit", "sarif", "markdown", "github", "html")
EXTENSIONS = {
    ".html": "html",
    ".htm": "html",
    ".json": "json",
    ".md": "markdown",
    ".sarif": "sarif",
    ".txt": "text",
    ".xml": "junit",
}
