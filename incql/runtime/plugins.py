"""Loading the Python files and modules that a user names, which define kinds of check."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from importlib.machinery import SourceFileLoader
from pathlib import Path

from incql.ir.errors import DeclarationError, described_exception
from incql.ir.identity import digest


def is_plugin_file(name: str) -> bool:
    """Else it names a module."""
    return name.endswith(".py") or not all(map(str.isidentifier, name.split(".")))


def plugins_beside(folder: str, names: Iterable[str]) -> tuple[str, ...]:
    """A path is relative to the file that holds it."""
    return tuple(os.path.join(folder, name) if is_plugin_file(name) else name for name in names)


def load_plugins(names: Iterable[str], folder: str | os.PathLike[str] = ".") -> None:
    """Run each once in this process. A module is installed, or lies in `folder`."""
    for name in names:
        is_file = is_plugin_file(name)
        if is_file and not os.path.isfile(name):
            raise DeclarationError(f"the plug-in {name} is no file", code="plugin.failed")
        path = Path(name).resolve()
        # Last, so that a file of the user's hides no installed module.
        if (beside := str(path.parent if is_file else Path(folder).resolve())) not in sys.path:
            sys.path.append(beside)
        importlib.invalidate_caches()
        try:
            # Standard output may be a report that a program reads.
            with redirect_stdout(sys.stderr):
                _load_file(path) if is_file else importlib.import_module(name)
        # Else a call of sys.exit(0) would end the command as a pass.
        except (Exception, SystemExit) as error:
            file = str(path) if is_file else os.path.join(*name.split(".")) + ".py"
            raise DeclarationError(
                f"the plug-in {name} raised {described_exception(error, file)}: {error}",
                code="plugin.failed",
            ) from error


def _load_file(path: Path) -> None:
    """Under its own name where an import finds it so, since other code may import it too."""
    found = importlib.util.find_spec(path.stem) if _is_free(path) else None
    if found is not None and found.origin is not None and Path(found.origin).resolve() == path:
        importlib.import_module(path.stem)
        return
    files = (getattr(each, "__dict__", {}).get("__file__") for each in list(sys.modules.values()))
    if str(path) in files:
        return
    name = f"incql_plugin_{digest(str(path))}"
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise


def _is_free(path: Path) -> bool:
    return path.stem.isidentifier() and path.stem not in sys.modules
