"""An archive with links in it is read as its unpacked folder would be."""

import bz2
import gzip
import io
import os
import tarfile
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailclassifier.sources.files import read_stream

from .. import mail
from .packing import AWKWARD_FILES, Link, as_tar, as_zip, labels, mail_import, upload, write

FOLDERS = ("--labels-from", "folders")
PACKERS = {
    "tar": as_tar,
    "tar.bz2": lambda files: bz2.compress(as_tar(files)),
    "zip": as_zip,
    "tar in zip": lambda files: as_zip({"Mail": as_tar(files), "Inbox/z": mail.message("Z")}),
    "tar.gz in tar": lambda files: as_tar(
        {"Mail": gzip.compress(as_tar(files)), "Inbox/z": mail.message("Z")}
    ),
}


def test_a_maildir_whose_copies_are_hard_links(mailbox):
    path = AWKWARD_FILES / "maildir-hard-links.tar.gz"
    assert mail_import(path, *FOLDERS).err == ""
    assert labels(mailbox) == {"Hi": None, "Kept": "Travel"}
    mailbox.emails.all().delete()
    assert upload(mailbox, {path.name: path.read_bytes()}, True).added == 2
    assert labels(mailbox) == {"Hi": None, "Kept": "Travel"}


@pytest.mark.parametrize("pack", [None, *PACKERS.values()], ids=["folder", *PACKERS])
def test_symbolic_links(pack, tmp_path, mailbox):
    files = {
        "Early/a": Link("../Trash/a"),
        "Trash/a": mail.message("A"),
        "Trash/Old/b": mail.message("B"),
        "Trash/c": mail.message("C"),
        "Trash/d": Link("c"),
        "Garden": Link("Trash/Old"),
        "Twice/c": Link("../Trash/d"),
        "Twice/loop": Link(".."),
        "Twice/broken": Link("nowhere"),
        "Inbox/z": mail.message("Z"),
    }
    write(tmp_path, {"packed": pack(files)} if pack else files)
    [line] = mail_import(tmp_path / "packed" if pack else tmp_path, *FOLDERS).err.splitlines()
    assert "Twice/broken: cannot be read" in line
    assert labels(mailbox) == {"A": "Early", "B": "Garden", "C": "Twice", "Z": None}


def test_a_link_never_leads_out_of_its_archive(tmp_path, mailbox):
    write(tmp_path, {"private.eml": mail.message("Private")})
    files = {
        "a": Link(f"{tmp_path}/private.eml"),
        "b": Link("../private.eml", tarfile.LNKTYPE),
        "c": mail.message("C"),
    }
    err = mail_import(write(tmp_path / "in", {"a.tar": as_tar(files)})).err
    assert (err.count("links to nothing"), list(labels(mailbox))) == (2, ["C"])


def test_links_before_a_cut_are_followed(tmp_path, mailbox):
    files = {"Trash/a": mail.message("A"), "Work/a": Link("Trash/a", tarfile.LNKTYPE), "z": b"z"}
    content = as_tar(files)
    write(tmp_path, {"a.tar": content[: content.index(b"z\0\0\0") + 9]})
    assert "cannot be read to its end" in mail_import(tmp_path / "a.tar", *FOLDERS).err
    assert labels(mailbox) == {"A": "Work"}


def test_a_link_in_a_pipe_is_reported(tmp_path, mailbox):
    os.mkfifo(pipe := tmp_path / "pipe")
    content = as_tar({"a": mail.note(), "b": Link("a")})
    writer = threading.Thread(target=pipe.write_bytes, args=[content])
    writer.start()
    assert "pipe/b: it needs other files" in mail_import(pipe).err
    writer.join()


paths = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join)
contents = st.just(b"From: a@b.example\n\n") | st.builds(
    Link, paths, st.sampled_from([tarfile.SYMTYPE, tarfile.LNKTYPE])
)


@given(st.dictionaries(paths, contents, min_size=1, max_size=6))
def test_any_tangle_of_links_ends(files):
    raws = [found.raw for found in read_stream(io.BytesIO(as_tar(files)), "a.tar", "a.tar")]
    assert len(raws) < 500
    assert all(raw in files.values() or "links to nothing" in str(raw) for raw in raws)
