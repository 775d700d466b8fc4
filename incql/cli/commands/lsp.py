"""`incql lsp`."""

from __future__ import annotations

import click

from incql.cli.flags import DEBUG_FLAG


@click.command("lsp")
# Some clients add it unasked.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
@DEBUG_FLAG
def command() -> None:
    """Serve an editor with faults, completion and runs of blocks.

    An editor starts it, and speaks the Language Server Protocol on its standard input and output.
    """
    from incql.ir.extras import import_extra

    import_extra("pygls", "lsp", "the language server")
    from incql.editor.server import serve

    serve()
