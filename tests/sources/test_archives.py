import bz2
import gzip
import io
import lzma
import random
import re
import tarfile
import zipfile
from mailbox import MMDF

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailclassifier.api import MessageRefused
from mailclassifier.sources import mbox, streams
from mailclassifier.sources.files import read_stream

from .. import mail
from .packing import (
    AWKWARD_FILES,
    SEPARATOR,
    as_mbox,
    as_tar,
    as_zip,
    mail_import,
    originals,
    write,
)

RAWS = [mail.message(f"Number {n}", random.Random(n).randbytes(300).hex(" ")) for n in range(8)]
FILES = {f"{number}.eml": raw for number, raw in enumerate(RAWS)}
CHECKED = {
    "gz": gzip.compress(as_mbox(*RAWS), mtime=0),
    "bz2": bz2.compress(as_mbox(*RAWS)),
    "xz": lzma.compress(as_mbox(*RAWS)),
    "tar.gz": gzip.compress(as_tar(FILES), mtime=0),
    "zip": as_zip(FILES),
}


def read(content, name="mail"):
    """The messages in a file, and the causes of its refusals."""
    raws = [found.raw for found in read_stream(io.BytesIO(content), name, name)]
    causes = [str(raw) for raw in raws if isinstance(raw, MessageRefused)]
    return [raw for raw in raws if isinstance(raw, bytes)], causes


lines = st.sampled_from(
    [
        b"",
        b"From ",
        b">From x",
        b">>From ",
        b"Subject: x",
        SEPARATOR[:-1],
        b"caf\xe9 \0",
        b"x" * 5000,
    ]
)
messages = st.builds(
    lambda body, end: end.join([b"Subject: Hi", b"", *body, b""]),
    st.lists(lines, max_size=8),
    st.sampled_from([b"\n", b"\r\n"]),
)
separators = st.sampled_from(
    [
        SEPARATOR,
        b"From \r\n",
        b"From - Tue Mar  3 09:14:00 2026\r\n",
        b"From 1790000000000000000@xxx Tue Mar 10 09:14:00 +0000 2026\r\n",
        b'From "ann lee"@example.org  Tue Mar 10 09:14 2026\n',
        b"From MAILER-DAEMON\n",
        b"From ann 2026-03-10\n",
    ]
)
packers = st.sampled_from(
    [gzip.compress, bz2.compress, lambda content: as_tar({"a.mbox": content}), bytes]
)


@given(st.lists(messages, min_size=1, max_size=5), separators, st.integers(1, 300))
def test_an_mbox_gives_back_its_messages_however_it_is_read(raws, separator, size):
    content = as_mbox(*raws, separator=separator)
    chunks = (content[start : start + size] for start in range(0, len(content), size))
    assert [mbox.unwrap(entry) for entry, _ in mbox.split(content[:1024], chunks)] == raws


@given(st.lists(messages, min_size=1, max_size=3), packers, packers, st.booleans())
def test_packing_changes_nothing(raws, inner, outer, zipped):
    content = outer(inner(as_mbox(*raws)))
    assert read(as_zip({"a": content}) if zipped else content) == (raws, [])


@pytest.mark.parametrize(
    "text",
    [
        b"From Paris\nTo: London\nDate: 3 March",
        b"From 10:30 until noon\nNote: bring a pen",
        b"From ann@example.org you will hear more.",
        b"From \nthe start",
    ],
)
def test_an_unquoted_from_in_a_body_splits_nothing(text):
    raw = b"Subject: Trip\n\nHello\n\n" + text + b"\n"
    assert read(SEPARATOR + raw + b"\n" + as_mbox(RAWS[0])) == ([raw, RAWS[0]], [])


def with_lengths(raws):
    """Each message as mboxcl2 has it: unquoted, and with the length of its body."""
    for raw in raws:
        blank = re.search(rb"\n\r?\n", raw)
        yield b"Content-Length: %d\n%b" % (len(raw) - blank.end(), raw)


@given(st.lists(messages, min_size=1, max_size=5), st.integers(1, 300))
def test_an_mbox_framed_by_content_length(raws, size):
    raws = list(with_lengths(raw + SEPARATOR + b"Subject: Pasted\n" for raw in raws))
    content = b"".join(SEPARATOR + raw + b"\n" for raw in raws)
    chunks = (content[start : start + size] for start in range(0, len(content), size))
    assert [mbox.unwrap(entry) for entry, _ in mbox.split(content[:1024], chunks)] == raws


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b" \n"])
def test_a_patch_in_a_body_is_no_message_of_its_own(end):
    content = (AWKWARD_FILES / "mbox-content-length.mbox").read_bytes()
    content = re.sub(rb"(?<=\.)\n" if end == b" \n" else rb"\n", end, content)
    (fix, thanks), causes = read(content)
    assert fix.endswith(b"Tell me if it applies." + end)
    assert (thanks.endswith(b"It applies." + end), causes) == (True, [])


@pytest.mark.parametrize("length", [0, 7, 900, 3_000, 10**6, 10**9 - 1])
def test_a_wrong_content_length_changes_nothing(length):
    raws = [b"Content-Length: %d\n%b" % (length, raw) for raw in RAWS]
    assert read(as_mbox(*raws)) == (raws, [])
    cut = gzip.compress(as_mbox(*raws))[:-8]
    assert read(cut)[0] == raws[:-1]


def test_an_mbox_with_both_lengths_and_quoting():
    raw = b"Content-Length: 15\nSubject: A\n\nHi\nFrom here\n\n"
    assert read(as_mbox(raw, RAWS[0])) == ([raw, RAWS[0]], [])


def test_mmdf(tmp_path):
    box = MMDF(tmp_path / "box")
    for raw in RAWS:
        box.add(raw)
    box.close()
    assert read((tmp_path / "box").read_bytes()) == (RAWS, [])
    raws = [b"Subject: A\n\nHi\n\n" + SEPARATOR + b"Subject: Pasted\n>From here\n", RAWS[0]]
    assert read(b"".join(b"\1\1\1\1\n%b\1\1\1\1\n" % raw for raw in raws)) == (raws, [])


@pytest.mark.parametrize("start", [b"\xef\xbb\xbf", b"\n\n"])
def test_an_mbox_after_a_mark_or_blank_lines(start):
    assert read(start + as_mbox(*RAWS)) == (RAWS, [])


def test_an_mbox_with_classic_mac_line_ends():
    assert read(as_mbox(*RAWS).replace(b"\n", b"\r")) == (RAWS, [])


@given(st.sampled_from(sorted(CHECKED)), st.data())
def test_a_cut_archive_is_reported_and_gives_only_whole_messages(kind, data):
    raws, causes = read(CHECKED[kind][: data.draw(st.integers(10, len(CHECKED[kind]) - 1))])
    assert causes
    assert raws == RAWS[: len(raws)]


@given(st.sampled_from(sorted(CHECKED)), st.data())
def test_damage_is_reported_or_harmless(kind, data):
    content = bytearray(CHECKED[kind])
    # A zip's list of files is at its end, and no checksum covers it.
    end = content.index(b"PK\1\2") if kind == "zip" else len(content)
    content[data.draw(st.integers(10, end - 1))] ^= data.draw(st.integers(1, 255))
    raws, causes = read(bytes(content))
    assert causes or raws == RAWS


@given(st.sampled_from([*CHECKED.values(), as_tar(FILES), as_mbox(*RAWS)]), st.data())
def test_no_damage_raises(packed, data):
    content = bytearray(packed)
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(-600, 600))
        content[at : at + 4] = data.draw(st.binary(min_size=4, max_size=4))
    raws, causes = read(bytes(content))
    assert len(raws) + len(causes) <= 2 * len(RAWS)


@pytest.mark.parametrize("kind", ["gz", "tar.gz"])
def test_what_comes_before_a_cut_is_imported(kind, tmp_path, mailbox):
    write(tmp_path, {"a": CHECKED[kind][: len(CHECKED[kind]) * 3 // 4], "b.eml": mail.note()})
    assert "/a: cannot be read to its end" in mail_import(tmp_path).err
    assert set(RAWS[:4]) < set(originals(mailbox))


@pytest.mark.parametrize("header", [b"?" * 512, bytes(512), b""], ids=["bad", "zeroed", "cut"])
def test_a_tar_does_not_end_silently_at_a_damaged_header(header):
    content = as_tar(FILES)
    at = content.index(b"3.eml\0")
    raws, causes = read(content[:at] + header + (content[at + 512 :] if header else b""))
    assert (raws, len(causes)) == (RAWS[:3], 1)


def test_one_bad_member_of_a_zip_stops_no_other():
    content = as_zip(FILES, zipfile.ZIP_STORED).replace(b"Number 3", b"Number ?")
    raws, [cause] = read(content)
    assert raws == RAWS[:3] + RAWS[4:]
    assert "CRC" in cause


def locked_zip():
    content = bytearray(as_zip({"a.eml": RAWS[0]}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


def tar_header(kind, size):
    member = tarfile.TarInfo("a")
    member.type, member.size = kind, size
    return member.tobuf(tarfile.GNU_FORMAT) + bytes(2 << 20 if size else 2048)


def packed(layers):
    return gzip.compress(packed(layers - 1)) if layers else RAWS[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (locked_zip(), "password"),
        (as_zip({"a.eml": RAWS[0]}, zipfile.ZIP_BZIP2), "Deflate"),
        (as_zip({"a.zip": CHECKED["zip"]}), "inside an archive"),
        (CHECKED["zip"][:-30], "missing or damaged"),
        (packed(5), "layers deep"),
        (tar_header(tarfile.GNUTYPE_LONGNAME, 8 << 30), "impossible size"),
        (tar_header(tarfile.XHDTYPE, 8 << 30), "impossible size"),
        (tar_header(tarfile.REGTYPE, -512), "impossible size"),
        (tar_header(tarfile.GNUTYPE_SPARSE, 0), "sparse"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_say_why(content, cause):
    raws, [given_cause] = read(content)
    assert raws == []
    assert cause in given_cause


ZEROS = SEPARATOR + b"Subject: Zeros\n\n" + bytes(8 << 20)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(ZEROS),
        lambda: gzip.compress(gzip.compress(ZEROS) * 1000),
        lambda: as_zip({"a": ZEROS, "b": ZEROS}),
        lambda: gzip.compress(as_tar({"a": ZEROS})),
        lambda: gzip.compress((SEPARATOR + b"Subject: Tiny\n\n") * 2000),
    ],
    ids=["gz", "gz in gz", "zip", "tar.gz", "tiny messages"],
)
def test_a_bomb_is_given_up_and_the_next_file_is_read(make, tmp_path, mailbox, monkeypatch):
    monkeypatch.setattr(streams, "FREE_UNPACKED_BYTES", 1 << 17)
    err = mail_import(write(tmp_path, {"a": make(), "b.eml": RAWS[0]})).err
    assert re.fullmatch(r"Refused \S+/a: it unpacks to over 200 times its size.*\n", err)
    assert RAWS[0] in originals(mailbox)


def test_names_in_an_archive_never_touch_the_disk(tmp_path, mailbox):
    files = {"../out.eml": RAWS[0], f"{tmp_path}/root.eml": RAWS[1]}
    mail_import(write(tmp_path / "in", {"a.tar": as_tar(files), "b.zip": as_zip(files)}))
    assert originals(mailbox) == sorted(RAWS[:2])
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.tar", "b.zip", "in"]
