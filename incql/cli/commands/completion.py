"""`incql completion`."""

from __future__ import annotations

import click

from incql.cli.console import show


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script for a shell's tab completion.

    \b
      eval "$(incql completion bash)"    in ~/.bashrc, or likewise in ~/.zshrc
      incql completion fish > ~/.config/fish/completions/incql.fish
    """
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion is not None
    show(completion(context.find_root().command, {}, "incql", "_INCQL_COMPLETE").source())
