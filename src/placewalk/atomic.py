"""Writing a file so that a reader finds the old one or the new one, never a part, and no draft is left behind."""

import atexit
import errno
import glob
import os
import secrets
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from placewalk.errors import InputError

if sys.platform != "win32":
    import fcntl

_TOKEN_BYTES = 4
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(
    path: str | os.PathLike[str], mode: int = 0o666, *, check: Callable[[], None] = lambda: None
) -> Iterator[Path]:
    """Yields a draft to write, which replaces `path` if all goes well. An existing file keeps its permissions.

    Args:
        path: The file to write.
        mode: The permissions of a new file, before the umask.
        check: Called just before the replacement, which it may prevent by raising. No other call of this function
            replaces a file in the folder in between.

    Raises:
        InputError: If the file cannot be written, as when the disk is full.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not a plain file. Name a file.")
    remove_abandoned_drafts(target)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(_TOKEN_BYTES)}.part")
    with _at_exit(partial(draft.unlink, missing_ok=True)):
        try:
            with _claimed(draft, mode):
                permissions = (target if target.exists() else draft).stat().st_mode
                yield draft
                with draft.open("r+b") as written:
                    os.fsync(written.fileno())
                draft.chmod(permissions)
                with _folder_locked(target.parent, then_sync=True):
                    check()
                    draft.replace(target)
        except Exception as error:
            lacks_room = any(os.strerror(number) in str(error) for number in _NO_ROOM)  # polars gives only the words.
            if not lacks_room and getattr(error, "filename", None) not in (str(draft), draft.parent, str(draft.parent)):
                raise  # It is the writer's own, or came from a file or a server that the writer reads.
            cure = "Free some space" if lacks_room else "Name a file in a folder that you can write"
            raise InputError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}. {cure}.") from None
        finally:
            with suppress(OSError):
                draft.unlink()


def remove_abandoned_drafts(path: str | os.PathLike[str]) -> None:
    """Removes the drafts of a file that killed processes have left. They are whole copies of personal data."""
    target = Path(path).resolve()
    drafts = list(target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 2 * _TOKEN_BYTES}.part"))
    for draft in drafts:
        with suppress(OSError), _folder_locked(target.parent):
            with draft.open("rb") as file:
                _lock(file)  # It fails while the writer lives.
            draft.unlink()


@contextmanager
def folder_claimed(lock: Path, tidy: Callable[[], None]) -> Iterator[None]:
    """Keeps other writers out of a folder by a lock file in it, and calls `tidy` at the end, even after a SIGTERM.

    Raises:
        InputError: If another process is writing the folder.
    """
    with lock.open("ab") as file:
        try:
            _lock(file)
        except BlockingIOError:
            raise InputError(f"Another process is writing {lock.parent}. Wait until it has ended.") from None
        with _at_exit(tidy):
            try:
                yield
            finally:
                tidy()


@contextmanager
def _claimed(draft: Path, mode: int) -> Iterator[None]:
    """Makes the draft, and holds a lock on it that ends with the process."""
    with _folder_locked(draft.parent):
        draft.touch(mode)
        file = draft.open("rb")
        _lock(file)
    with file:
        if sys.platform == "win32":  # There an open file cannot be renamed.
            file.close()
        yield


def _lock(file: IO[bytes]) -> None:
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def _folder_locked(folder: Path, *, then_sync: bool = False) -> Iterator[None]:
    """Holds a lock on a folder, and on request then makes any renaming in it durable."""
    if sys.platform == "win32":
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
        if then_sync:
            with suppress(OSError):
                os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _at_exit(remove: Callable[[], None]) -> Iterator[None]:
    """Covers the two endings that run no `finally`: an unhandled SIGTERM, and an exit that abandons this thread."""

    def terminate(number: int, _: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as undoing:
        undoing.callback(atexit.unregister, atexit.register(remove))
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            undoing.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, terminate))
        yield
