"""Writing generated source."""

import os
from pathlib import Path


def c_string(text: str | None) -> str:
    """A literal in which no character means anything to a compiler. None is a null pointer."""
    if text is None:
        return "NULL"
    encoded = text.encode(errors="surrogateescape")
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in encoded)
    return f'"{"".join(plain)}"'


def write_if_changed(path: Path, text: str) -> None:
    """Leaving a file alone spares the build what depends on it."""
    encoded = text.encode(errors="surrogateescape")
    if path.exists() and path.read_bytes() == encoded:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.{os.getpid()}")
    unfinished.write_bytes(encoded)
    unfinished.replace(path)
