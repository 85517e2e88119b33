"""Writing a file so that a reader finds the old one or the new one, never a part."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike, fsync
from pathlib import Path

from placewalk.errors import InputError


@contextmanager
def replacing(path: str | PathLike[str], mode: int = 0o666) -> Iterator[Path]:
    """Yields a draft to write, which replaces `path` if all goes well. An existing file keeps its permissions."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a plain file. Name a file.")
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        draft.touch(mode)
        permissions = (target if target.exists() else draft).stat().st_mode
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Name a file in a folder that you can write."
        ) from None
    try:
        yield draft
        with draft.open("r+b") as written:
            fsync(written.fileno())
        draft.chmod(permissions)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
