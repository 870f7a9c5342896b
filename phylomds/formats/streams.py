"""Opening files, pipes and standard streams, compressed or not."""

import bz2
import io
import lzma
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Literal

import webencodings
from xopen import xopen

from phylomds.errors import DataError
from phylomds.runtime.signals import cleaning_up

Location = str | os.PathLike[str]
"""A path, or "-" for standard input or output."""

_CHUNK = 1 << 20
_COMPRESSION: dict[str, Literal["gz", "bz2", "xz", "zst"]] = {
    ".gz": "gz",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zst": "zst",
}
_STRICT_DECOMPRESSORS = {b"BZh": bz2.BZ2Decompressor, b"\xfd7z": lzma.LZMADecompressor}
_DESCRIPTORS = re.compile(r"/dev(/fd)?|/proc/\d+(/task/\d+)?/fd")


class Text:
    """An input that is read once, in blocks of whole lines, after a look at how it begins."""

    def __init__(self, chunks: Iterable[str], source: Location = "-") -> None:
        self.source = os.fspath(source)
        self._blocks = _whole_lines(chunks)
        self._seen: list[str] = []
        if not (first := self.first_lines(1)):
            raise DataError("the input is empty; did an earlier step fail?")
        if "\0" in first[0]:
            raise DataError("this is a binary file; save or export it as plain text")

    def numbered_first_lines(self, count: int) -> list[tuple[int, str]]:
        """The beginning of `lines`, without using it up."""
        return list(islice(_numbered_lines(self.peek_blocks()), count))

    def first_lines(self, count: int) -> list[str]:
        return [line for _, line in self.numbered_first_lines(count)]

    def peek_blocks(self) -> Iterator[str]:
        yield from self._seen
        for block in self._blocks:
            self._seen.append(block)
            yield block

    def peek_whole(self) -> str:
        return "".join(self.peek_blocks())

    def blocks(self, first_line: int = 1) -> Iterator[str]:
        """The text in blocks of whole lines, from a line that has been looked at."""
        yield "".join(self._seen).split("\n", first_line - 1)[-1]
        yield from self._blocks

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, with their numbers."""
        return _numbered_lines(self.blocks())

    def whole(self) -> str:
        return "".join(self.blocks())


def _numbered_lines(blocks: Iterable[str]) -> Iterator[tuple[int, str]]:
    lines = enumerate(chain.from_iterable(map(_split_lines, blocks)), 1)
    return ((number, line) for number, line in lines if not line.isspace())


def _split_lines(block: str) -> Iterator[str]:
    # str.splitlines also breaks at form feeds and the like, and is slower on long lines.
    start = 0
    while end := block.find("\n", start) + 1:
        yield block[start:end]
        start = end


def _whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    unfinished: list[str] = []
    for chunk in map(newlines.decode, chunks):
        if end := chunk.rfind("\n") + 1:
            yield "".join([*unfinished, chunk[:end]])
            unfinished = []
        unfinished.append(chunk[end:])
    yield "".join([*unfinished, "\n"])


def display_name(source: Location) -> str:
    return "standard input" if source == "-" else os.fspath(source)


@contextmanager
def error_context(source: Location) -> Iterator[None]:
    """Name that file in any DataError that does not name one yet."""
    try:
        yield
    except DataError as error:
        error.source = error.source or display_name(source)
        raise


@contextmanager
def reading(source: Location) -> Iterator[Text]:
    """The text of a file, in UTF-8 or whatever its byte order mark says."""
    with ExitStack() as stack, error_context(source):
        if source == "-" and not sys.stdin:
            raise DataError("it is closed; name a file")
        raw = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))
        # Given only the descriptor, xopen goes by the content and not by the suffix.
        nameless = stack.enter_context(open(raw.fileno(), "rb", closefd=False))
        yield Text(_decoded(nameless), source)


def _decoded(raw: io.BufferedReader) -> Iterator[str]:
    try:
        if decompressor := _STRICT_DECOMPRESSORS.get(raw.peek(3)[:3]):
            yield from _text_of(_every_stream(raw, decompressor))
            return
        with xopen(raw, "rb", threads=0) as stream:
            yield from _text_of(iter(lambda: stream.read(_CHUNK), b""))
    except Exception as error:  # each decompressor has error classes of its own
        raise DataError(f"the file is truncated or damaged ({error}); copy it again") from error


def _text_of(chunks: Iterable[bytes]) -> Iterator[str]:
    return webencodings.iter_decode(chunks, "utf-8", "surrogateescape")[0]


def _every_stream(raw: IO[bytes], decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """Python's own files take a damaged later stream for trailing data, without an error."""
    stream = None
    for data in iter(lambda: raw.read(_CHUNK // 16), b""):
        # Zeros may pad the streams.
        while data := data if stream else data.lstrip(b"\0"):
            stream = stream or decompressor()
            yield stream.decompress(data)
            data, stream = (stream.unused_data, None) if stream.eof else (b"", stream)
    if stream:
        raise EOFError("it ends inside a stream")


@contextmanager
def writing(target: Location) -> Iterator[IO[bytes]]:
    """A stream to a file that appears whole or not at all, compressed if its suffix says so."""
    if target == "-":
        if not sys.stdout:
            raise OSError(0, "it is closed", "standard output")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    compression = _COMPRESSION.get(Path(target).suffix.lower())
    with replacing(target) as raw:
        if compression:
            with xopen(raw, "wb", format=compression, threads=0) as packed:
                yield packed
        else:
            yield raw


@contextmanager
def replacing(target: Location) -> Iterator[IO[bytes]]:
    """A stream of plain bytes to a file that appears whole or not at all."""
    try:
        # Pipes, devices and the shell's redirections cannot be replaced, only added to.
        with _draft_of(target) if _is_replaceable(target) else open(target, "ab") as stream:
            yield stream
    except OSError as error:
        if not error.filename or ".part" in str(error.filename):
            error.filename = os.fspath(target)
        raise


def _is_replaceable(target: Location) -> bool:
    try:
        is_file = stat.S_ISREG(os.stat(target).st_mode)
    except FileNotFoundError:
        return True
    folder = os.path.realpath(os.path.dirname(os.path.abspath(target)))
    return is_file and not _DESCRIPTORS.fullmatch(folder)


@contextmanager
def _draft_of(target: Location) -> Iterator[IO[bytes]]:
    final = Path(target).resolve()
    draft = final.with_name(f".{final.name[:50]}.{os.urandom(4).hex()}.part")
    with cleaning_up(partial(draft.unlink, missing_ok=True)):
        with open(draft, "xb") as stream:
            if final.exists():
                # Opening it fails, as a plain write would, if its owner has protected it.
                os.close(os.open(final, os.O_WRONLY))
                draft.chmod(final.stat().st_mode & 0o777)
            yield stream
        draft.replace(final)


def write(target: Location, pieces: Iterable[str | bytes | memoryview]) -> None:
    """Write text, as UTF-8, or bytes. A reader such as `head` may leave early, and work goes on."""
    with suppress(BrokenPipeError), writing(target) as stream:
        for piece in pieces:
            stream.write(
                piece.encode(errors="surrogateescape") if isinstance(piece, str) else piece
            )
