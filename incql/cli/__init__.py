"""The `incql` command: arguments in, exit code out."""
