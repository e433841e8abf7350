"""What the commands share: finding a mailbox, reading paths with a progress bar, and counts."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from ..engine.parsing.limits import MessageRefused
from ..engine.parsing.message import one_line
from ..models import Mailbox
from ..services.tagging import cache
from ..sources.files import FileSource, Found
from ..sources.importing import Tally


def printable(text: object) -> str:
    """Text from mail or a file name, with nothing in it that a terminal would act on."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def messages(count: int) -> str:
    return f"{count:,} message{'' if count == 1 else 's'}"


def pair(text: str) -> tuple[str, str]:
    """The two sides of an option that is written LEFT=RIGHT."""
    left, equals, right = text.rpartition("=")
    if not (equals and left.strip()):
        raise CommandError(printable(f"{text!r} needs a name, then = and what it stands for."))
    return one_line(left), one_line(right)


def progress_bar(total: int, unit: str, shown: bool) -> "tqdm[NoReturn]":
    return tqdm(total=total, unit=unit, unit_scale=True, disable=not shown, file=sys.stderr)


def find_mailbox(slug: str | None) -> Mailbox | None:
    try:
        return cache.current(slug).mailbox
    except Mailbox.DoesNotExist as error:
        raise CommandError(error) from None


class FilesCommand(BaseCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "paths",
            nargs="+",
            metavar="PATH",
            help="A message, a folder, a Maildir, an mbox, or a .gz, .zip or .tar.gz of those.",
        )

    def sources(self, paths: Sequence[str]) -> list[FileSource]:
        expanded = [Path(os.path.expanduser(path)) for path in paths]
        if "" in paths:
            # Path("") is the current folder, and this is more likely an unset shell variable.
            raise CommandError("One of the paths is empty.")
        if missing := [printable(path) for path in expanded if not os.path.exists(path)]:
            raise CommandError(f"There is no file or folder at {', '.join(missing)}.")
        return [FileSource(path) for path in expanded]

    def read(self, sources: Sequence[FileSource], show_progress: bool) -> Iterator[Found]:
        shown = show_progress and self.stderr.isatty()
        total = sum(source.total() for source in sources) if shown else 0
        with progress_bar(total, "B", shown) as bar:
            for source in sources:
                before = bar.n
                for found in source:
                    yield found
                    if shown:
                        bar.update(before + source.done - bar.n)
                bar.update(before + source.done - bar.n)

    def report_refusal(self, source: str, refusal: MessageRefused) -> None:
        with tqdm.external_write_mode(file=sys.stderr):
            self.stderr.write(printable(f"Refused {source}: {refusal}"))

    def summary(self, tally: Tally, verb: str) -> str:
        lines = [f"{verb} {messages(tally.by_category.total())} ({tally.unsure:,} unsure)."]
        lines += [f"{count:>9,}  {slug}" for slug, count in tally.by_category.most_common()]
        lines += [f"Skipped in {folder}: {count:,}" for folder, count in tally.skipped.items()]
        return "\n".join(map(printable, lines))

    def fail_if_all_refused(self, tally: Tally) -> None:
        read = tally.by_category or tally.duplicates or tally.deleted_before or tally.skipped
        if tally.refused and not read:
            raise CommandError("Nothing that was given could be read as mail.")
