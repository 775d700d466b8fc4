"""A hook of MkDocs, which puts rfcs/ on the site. A link between the two folders works in both."""

from pathlib import Path

from mkdocs.structure.files import File

RFCS = Path(__file__).parents[1] / "rfcs"


def on_files(files, config):
    for path in sorted(RFCS.glob("*.md")):
        files.append(File.generated(config, f"rfcs/{path.name}", abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    return markdown.replace("](../docs/", "](../").replace("](../rfcs/", "](rfcs/")
