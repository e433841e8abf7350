"""Members of an archive that cannot be read in passing, because they need other members.

A link needs its target, and Apple Mail's partial message needs its attachments. Those may lie
anywhere in a stream that only goes forward, so a second reading copies them to a temporary file.
"""

import io
import posixpath
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import IO

from ..engine.parsing.limits import MessageRefused
from . import archives, streams

_MOST_HOPS = 8


class Copies:
    """The files at or under some paths of an archive, by any of their names."""

    def __init__(
        self, links: Mapping[str, str], file: IO[bytes], allowance: streams.Allowance
    ) -> None:
        self._links, self._file, self._allowance = links, file, allowance
        self._copies: dict[str, tuple[int, int] | MessageRefused] = {}
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        for path in links:
            self._list(path)

    def take(self, members: Iterable[archives.Member], paths: Iterable[str]) -> None:
        wanted = {self._resolved(path) for path in (*paths, *self._links)}
        for path, content in members:
            path = archives.normal(path)
            if isinstance(content, archives.Link) or wanted.isdisjoint(_and_above(path)):
                continue
            self._list(path)
            if isinstance(content, MessageRefused):
                self._copies[path] = content
            else:
                start = self._file.tell()
                try:
                    shutil.copyfileobj(content, self._file)
                    self._copies[path] = start, self._file.tell()
                except archives.UNREADABLE as error:
                    self._copies[path] = MessageRefused(f"cannot be read to its end: {error}")

    def files(
        self, path: str, above: frozenset[str] = frozenset()
    ) -> Iterator[tuple[str, io.BufferedReader | MessageRefused]]:
        """The file at a path, or all that are under it. A link to a folder above it has none."""
        self._allowance.spend(streams.MESSAGE_COST)
        real = self._resolved(path)
        if isinstance(copy := self._copies.get(real), MessageRefused):
            yield path, copy
        elif copy:
            yield path, streams.section(self._file, *copy, self._allowance)
        elif real not in self._children:
            yield path, MessageRefused("cannot be read: it links to nothing in the archive")
        elif real not in above and real not in _and_above(posixpath.dirname(path)):
            for name in sorted(self._children[real]):
                yield from self.files(f"{path}/{name}", above | {real})

    def _resolved(self, path: str) -> str:
        for _ in range(_MOST_HOPS):
            link = next((name for name in _and_above(path) if name in self._links), None)
            if link is None:
                break
            path = archives.normal(self._links[link] + path.removeprefix(link))
        return path

    def _list(self, path: str) -> None:
        for name in _and_above(path)[:-1]:
            folder, child = posixpath.split(name)
            self._children[folder or "."].add(child)


def _and_above(path: str) -> list[str]:
    """A path, and the folders that it is in, outwards. Nobody files mail 64 folders deep."""
    paths = [path]
    while len(paths) < 64 and (path := posixpath.dirname(path)):
        paths.append(path)
    return [*paths, "."]
