import email.message
import gzip

import pytest

from mailclassifier import api
from mailclassifier.models import Email

from .packing import AWKWARD_FILES, as_tar, as_zip, mail_import, run, upload, write

STORE = AWKWARD_FILES / "partial-emlx"
FILES = {str(p.relative_to(STORE)): p.read_bytes() for p in STORE.rglob("*") if p.is_file()}
[BILL] = (content for name, content in FILES.items() if name.endswith(".pdf"))
[PARTIAL] = (content for name, content in FILES.items() if name.endswith(".emlx"))


def attachments():
    return [(f.filename, f.content) for f in api.parse(Email.objects.get().raw).attachments]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("pack", [None, as_zip, lambda files: gzip.compress(as_tar(files))])
def test_a_partial_message_gets_its_attachment_back(pack, order, tmp_path, mailbox):
    files = dict(sorted(FILES.items())[::order])
    write(tmp_path, {"packed": pack(files)} if pack else files)
    assert "Tagged 1 message" in run("mail_classify", tmp_path).out
    assert mail_import(tmp_path).err == ""
    assert Email.objects.get().subject == "Your water bill"
    assert attachments() == [("bill.pdf", BILL)]


def test_a_partial_message_that_is_named_by_itself(mailbox):
    mail_import(*STORE.rglob("*.emlx"))
    assert attachments() == [("bill.pdf", BILL)]


@pytest.mark.parametrize(("old", "new"), [(b"\n", b"\r\n"), (b"Dear Ms Okafor, ", b"")])
def test_a_file_that_was_changed_after_its_length_was_written(old, new, tmp_path, mailbox):
    files = {name.replace(".emlx", ".EMLX"): content for name, content in FILES.items()}
    files |= {name: PARTIAL.replace(old, new) for name in files if name.endswith(".EMLX")}
    assert mail_import(write(tmp_path, files)).err == ""
    assert attachments() == [("bill.pdf", BILL)]
    assert b"<?xml" not in Email.objects.get().raw


def test_a_message_is_kept_without_an_attachment_that_is_not_there(mailbox):
    done = upload(mailbox, {"1204.partial.emlx": PARTIAL})
    [problem] = done.problems
    assert "bill.pdf: this attachment is not in" in problem
    assert "58.20 EUR" in api.parse(Email.objects.get().raw).text


def test_parts_at_any_level_make_the_message_that_the_server_has(tmp_path, mailbox):
    whole = email.message.EmailMessage()
    whole["From"], whole["Message-ID"] = "ann@example.org", "<1@example.org>"
    whole.set_content("Plain")
    whole.add_alternative("<img src='cid:logo'>", subtype="html")
    whole.get_payload()[1].add_related(b"\x89PNG\r\n", "image", "png", cid="<logo>")
    whole.add_attachment("caf\xe9,1\n", subtype="csv", filename="a.csv", cte="quoted-printable")
    api.ingest(whole.as_bytes(), mailbox)
    files = {"Work.mbox/Attachments/7/2/.DS_Store": b"\0"}
    image, table = whole.get_payload()[0].get_payload()[1].get_payload()[1], whole.get_payload()[1]
    for number, part in {"1.2.2": image, "2": table}.items():
        files[f"Work.mbox/Attachments/7/{number}/renamed"] = part.get_payload(decode=True)
        part["X-Apple-Content-Length"] = "12"
        part.set_payload("")
    raw = whole.as_bytes()
    files["Work.mbox/Messages/7.partial.emlx"] = b"%d\n%b<plist/>" % (len(raw), raw)
    assert "Duplicates: 1\nRefused: 0" in mail_import(write(tmp_path, files)).out
