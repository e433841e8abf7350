"""The files inside compressed files, tars and zips. Nothing is unpacked to disk."""

import bz2
import gzip
import io
import lzma
import posixpath
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple, Self

from ..engine.parsing.limits import MessageRefused
from . import exports, streams

# zipfile also reports damage as RuntimeError, ValueError, OverflowError and struct.error.
UNREADABLE = (
    OSError, EOFError, RuntimeError, ValueError, OverflowError, struct.error, zlib.error,
    lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile,
)  # fmt: skip

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_LONGEST_TAR_HEADER = 1 << 20
_LONGEST_LINK = 4096


class Link(NamedTuple):
    """A member that is another name for the file or folder at this path in the archive."""

    target: str


Member = tuple[str, io.BufferedReader | Link | MessageRefused]


def normal(path: str) -> str:
    """One spelling of a path in an archive, by which links and their targets are matched."""
    return posixpath.normpath(path.replace("\\", "/")).lstrip("/")


def _symbolic(path: str, target: str) -> Link:
    return Link(normal(posixpath.join(posixpath.dirname(path), target)))


def decompressor(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((open_ for magic, open_ in _DECOMPRESSORS.items() if re.match(magic, head)), None)


def is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]


def is_zip(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04")


def until_damage(members: Iterator[Member], damage: list[Exception]) -> Iterator[Member]:
    """Ends quietly where the archive is damaged, and adds the error to the list."""
    try:
        yield from members
    except UNREADABLE as error:
        damage.append(error)


def member(members: Callable[[], Iterator[Member]], path: str) -> io.BufferedReader:
    """One file of an archive, from a new reading of that."""

    def chunks() -> Iterator[bytes]:
        for name, content in members():
            if name == path and isinstance(content, io.BufferedReader):
                yield from streams.chunks(content)
                return

    return streams.joined(chunks())


class _CheckedHeader(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            # Left alone, tarfile takes a damaged or missing header for the end of the archive.
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


class _Bounded:
    """tarfile reads a long name or an extended header into memory, whatever its size."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream, self._position = stream, 0
        self.next_header = 0

    def read(self, size: int) -> bytes:
        self._position += size
        if self._position > self.next_header + _LONGEST_TAR_HEADER:
            raise tarfile.ReadError("a header of impossible size")
        return self._stream.read(size)


def tar_members(stream: io.BufferedReader) -> Iterator[Member]:
    bounded: Any = _Bounded(stream)
    with tarfile.open(
        fileobj=bounded, mode="r|", bufsize=tarfile.BLOCKSIZE, tarinfo=_CheckedHeader
    ) as archive:
        while member := archive.next():
            if member.size < 0:
                raise tarfile.ReadError("a header of impossible size")
            bounded.next_header = archive.offset
            # tarfile otherwise keeps every member's header until the end.
            vars(archive)["members"].clear()
            if member.issparse():
                yield member.name, MessageRefused("not mail: it is a sparse file")
            elif member.islnk():
                yield member.name, Link(normal(member.linkname))
            elif member.issym():
                yield member.name, _symbolic(member.name, member.linkname)
            elif member.isfile() and (content := archive.extractfile(member)):
                yield member.name, streams.buffered(content.read)
    # Reading on to the end also makes a decompressor compare its checksum.
    if any(chunk.strip(b"\0") for chunk in streams.chunks(stream)):
        raise tarfile.ReadError("there is more after its end mark")


def zip_members(stream: IO[bytes], allowance: streams.Allowance) -> Iterator[Member]:
    try:
        archive = zipfile.ZipFile(stream)
    except zipfile.BadZipFile:
        raise zipfile.BadZipFile("the list of files at its end is missing or damaged") from None
    with archive:
        if "[Content_Types].xml" in archive.namelist():
            yield "", MessageRefused("not mail: it is an Office document")
            return
        files = [member for member in archive.infolist() if not member.filename.endswith("/")]
        for member in sorted(files, key=lambda member: exports.labels_first(member.filename)):
            try:
                content = _open_zipped(archive, member, allowance)
            except UNREADABLE as error:
                yield member.filename, MessageRefused(f"cannot be read: {error}")
            else:
                yield member.filename, content


def _open_zipped(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, allowance: streams.Allowance
) -> io.BufferedReader | Link:
    if member.flag_bits & 1:
        raise zipfile.BadZipFile("it needs a password, so unpack the .zip first")
    # With its other methods, zipfile puts no bound on the memory that one read takes.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it is not compressed with Deflate, so unpack the .zip first")
    content: Any = archive.open(member)
    if stat.S_ISLNK(member.external_attr >> 16):
        return _symbolic(member.filename, content.read(_LONGEST_LINK).decode(errors="replace"))
    return streams.buffered(content.read1, allowance)
