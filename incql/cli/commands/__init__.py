"""One module for each command, which it exposes as `command`. Each imports its work on use."""
