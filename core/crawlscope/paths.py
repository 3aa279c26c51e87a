"""Paths as users type them."""

import os
import re
from pathlib import Path

from crawlscope.errors import InputError

_REMOTE = re.compile(r"[a-z][a-z0-9+.-]+:/", re.IGNORECASE)  # `Path` has already made one slash of two.


def local_path(given: str | Path) -> Path:
    """A file or folder on this machine, with `~` expanded if it names a user."""
    if _REMOTE.match(str(given)):
        shown = re.sub(r":/+", "://", str(given), count=1)
        raise InputError(f"{shown} is not a path on this machine. Copy or mount it first, and give that path.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 (`Path.expanduser` raises for an unknown user)
