"""Turns a file's bytes, packed or not, into blocks of whole lines in UTF-8."""

import bz2
import codecs
import gzip
import lzma
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BufferedReader
from typing import Any

from placewalk.data.io.schemas import TableSchema
from placewalk.errors import InputError, suggest

BLOCK_BYTES = 4 << 20  # It is also the longest line.
FREELY_UNPACKED_BYTES = 32 << 20
MAX_GROWTH = 100  # Check-ins shrink about eightfold when packed.

_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "cp1252"  # Short text cannot tell one code page from another.
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def check_growth(unpacked_bytes: int, packed_bytes: int) -> None:
    """Refuses content that has grown beyond the limit while it was unpacked."""
    if unpacked_bytes > max(FREELY_UNPACKED_BYTES, MAX_GROWTH * packed_bytes):
        raise InputError(
            f"it unpacks to over {MAX_GROWTH} times its size, which is the limit. If you trust it, give it as CSV."
        )


def chunks_of(stream: Any, file: BufferedReader) -> Iterator[bytes]:
    """Yields the unpacked content of `stream`, which is `file` or one of its members. Most chunks end a line."""
    start = stream.peek(8)
    unpacked = next((unpack(stream) for magic, unpack in _UNPACKERS.items() if re.match(magic, start)), stream)
    size = 0
    while chunk := unpacked.read(BLOCK_BYTES) + unpacked.readline(BLOCK_BYTES // 4):
        size += len(chunk)
        check_growth(size, file.tell() if file.seekable() else size)
        yield chunk


def choose_part(names: Sequence[str], part: str | None, schema: TableSchema, noun: str) -> str:
    """Returns the file, sheet, table or key that `part` names, or else the only one that is likely to be meant."""
    if part is not None:
        likely = [name for name in names if name == part] or [name for name in names if name.endswith(f"/{part}")]
        if not likely:
            raise InputError(f"it has no {noun} {part!r}. {suggest(part, names)}")
    else:
        likely = [name for name in names if re.search(schema.part_names, name.rpartition("/")[2], re.IGNORECASE)]
    if len(likely := likely or list(names)) == 1:
        return likely[0]
    if not likely:
        raise InputError(f"it holds no {noun}. Check that it was saved or exported whole.")
    listed = ", ".join(map(repr, likely[:20]))
    raise InputError(f"it holds several {noun}s: {listed}. Name one after a #, as in {'…#' + likely[0]!r}.")


class Utf8Text:
    """Yields a text's chunks as UTF-8. `encoding` is known from the first byte that is not ASCII."""

    def __init__(self, chunks: Iterable[bytes], encoding: str | None) -> None:
        self.encoding = encoding
        self._chunks = chunks

    def __iter__(self) -> Iterator[bytes]:
        decoder = None
        for chunk in self._chunks:
            if self.encoding is None and chunk.isascii():
                yield chunk
                continue
            self.encoding = self.encoding or _encoding_of(chunk)
            decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
            yield decoder.decode(chunk).removeprefix("\ufeff").encode()
        if decoder:
            decoder.decode(b"", final=True)


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yields the same text in blocks that each end with a line."""
    unfinished = b""
    for chunk in chunks:
        if b"\n" not in chunk:
            chunk, unfinished = unfinished + chunk, b""
            chunk = chunk[:-1].replace(b"\r", b"\n") + chunk[-1:]  # Old Macs end their lines so.
        first, end = chunk.find(b"\n"), chunk.rfind(b"\n") + 1
        if len(unfinished) + (first if end else len(chunk)) > BLOCK_BYTES:
            raise InputError(f"a line is over {BLOCK_BYTES >> 20} MiB long, which is the limit. Is it a table?")
        if end:
            yield unfinished + chunk[:end]
        unfinished = chunk[end:]
    if unfinished:
        yield unfinished + b"\n"


def _encoding_of(chunk: bytes) -> str:
    import chardet

    found = chardet.detect(chunk, max_bytes=len(chunk), include_encodings=_ENCODINGS, compat_names=False)
    if found["encoding"] is None:
        raise UnicodeError
    return found["encoding"]
