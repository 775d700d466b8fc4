"""Which folders and globs take too long to list unasked.

A path that is being typed names each folder above its file, up to the root of the disk.
"""

from __future__ import annotations

import glob
import os
from contextlib import suppress
from pathlib import Path

from incql.ir.locations import Location

MOST_ENTRIES = 10_000


def is_too_large(path: str) -> bool:
    """Whether finding its files would look at too many. A link counts each time that it is met."""
    is_folder = os.path.isdir(path)
    is_glob = glob.has_magic(path) and not os.path.exists(path)
    if not (Location(path).is_local and (is_folder or is_glob)):
        return False
    pattern = Path(path)
    base = pattern if is_folder else next(filter(os.path.isdir, pattern.parents), Path())
    parts = pattern.relative_to(base).parts
    if parts and not glob.has_magic(parts[0]):
        return False  # It starts in a folder that does not exist.
    levels = MOST_ENTRIES if is_folder or "**" in parts else len(parts)
    sees_hidden = any(part.startswith(".") for part in parts)
    # Each further `**` lists all that is below it again.
    count, weight = 0, 10 ** max(parts.count("**") - 1, 0)
    folders = [(str(base), 1)]
    for folder, level in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if (count := count + weight) > MOST_ENTRIES:
                    return True
                is_seen = sees_hidden or not entry.name.startswith(".")
                if level < levels and is_seen and os.path.isdir(entry):
                    folders.append((entry.path, level + 1))
    return False
