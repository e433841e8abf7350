import base64
import gzip
import tomllib
from importlib import resources

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailclassifier import api
from mailclassifier.models import Category, Email, Label, Mailbox
from mailclassifier.sources import folders, takeout
from mailclassifier.sources.files import Found
from mailclassifier.sources.filing import ByFolder

from .. import mail
from .packing import (
    AWKWARD_FILES,
    as_mbox,
    as_tar,
    as_zip,
    labels,
    mail_import,
    originals,
    run,
    write,
)

FOLDERS = ("--labels-from", "folders")
TAKEOUT = ("--labels-from", "takeout")
UUID = "0A1B2C3D-0A1B-4C2D-8E3F-0A1B2C3D4E5F"
SKIPPED = "skipped"


@pytest.mark.parametrize("pack", [None, as_zip, as_tar], ids=["folder", "zip", "tar"])
def test_what_each_folder_becomes(pack, tmp_path, mailbox):
    expected = {
        "Recipes/a.eml": "Recipes",
        "recipes/2025/03/b.eml": "Recipes",
        "Work/Projects/a.eml": "Projects",
        "order_confirmation/a.eml": "Order Confirmation",
        "Cafe\u0301/a.eml": "Café",
        "Junk/a.eml": "Spam",
        "Junk E-mail/a.eml": "Spam",
        "INBOX/Garden/a.eml": "Garden",
        "Maildir/.Work.B&APw-ro/cur/1.host:2,S": "Büro",
        "loose.eml": None,
        "Inbox/a.eml": None,
        "backup/Inbox/a.eml": None,
        "backup/Archive/2024/a.eml": None,
        "Maildir/new/1.host": None,
        "Sent Items/a.eml": SKIPPED,
        "Drafts/a.eml": SKIPPED,
        "Trash/Old/a.eml": SKIPPED,
        "Maildir/.Work/cur/2.host:2,ST": SKIPPED,
    }
    files = {path: mail.message(path) for path in expected}
    write(tmp_path, {"a": pack(files)} if pack else files)
    out = mail_import(tmp_path / "a" if pack else tmp_path, *FOLDERS).out
    assert labels(mailbox) == {path: name for path, name in expected.items() if name != SKIPPED}
    for line in ("Skipped in Sent: 1", "Skipped in Drafts: 1", "Skipped in Trash: 2"):
        assert line in out
    own = {category.name for category in mailbox.categories.all()}
    assert own == {"Recipes", "Projects", "Café", "Garden", "Büro"}
    assert {label.source for label in mailbox.labels.all()} == {Label.Source.FOLDER}


def test_folders_mean_nothing_unless_asked(tmp_path, mailbox):
    mail_import(write(tmp_path, {"Travel/a": mail.message("A"), "Sent/b": mail.message("B")}))
    assert labels(mailbox) == {"A": None, "B": None}


@pytest.mark.parametrize(
    ("files", "given_path", "label"),
    [
        (["Recipes/a.eml"], "Recipes", "Recipes"),
        (["Recipes/2025/a.eml"], "Recipes", "Recipes"),
        (["Recipes/cur/1.host"], "Recipes", "Recipes"),
        (["Recipes/a.eml"], "Recipes/a.eml", None),
        (["export/a.eml", "export/Work/b.eml"], "export", None),
        (["all/robin/cur/1.host", "all/robin/.Work/cur/2.host"], "all", None),
    ],
)
def test_the_name_of_the_path_itself(files, given_path, label, tmp_path, mailbox):
    write(tmp_path, {path: mail.message(path) for path in files})
    mail_import(tmp_path / given_path, *FOLDERS)
    assert labels(mailbox)[files[0]] == label


def test_a_packed_maildir_is_not_a_label(tmp_path, mailbox):
    files = {"robin/cur/1.host": mail.message("A"), "robin/.Work/cur/2.host": mail.message("B")}
    mail_import(write(tmp_path, {"robin.tar.gz": gzip.compress(as_tar(files))}), *FOLDERS)
    assert labels(mailbox) == {"A": None, "B": "Work"}


def test_a_folder_labels_stored_mail_but_never_overrules_a_person(tmp_path, mailbox):
    files = {"Inbox/a": (a := mail.message("A")), "Work/a": a, "Work/b": mail.message("B")}
    api.label(api.ingest(files["Work/b"], mailbox), "travel")
    mail_import(write(tmp_path, files), *FOLDERS)
    assert labels(mailbox) == {"A": "Work", "B": "Travel"}


def test_folders_can_be_listed_and_mapped(tmp_path, mailbox):
    paths = ["Bills/a", "Bills/b", "Home/Misc/c", "Work/Misc/d", "Sent/e"]
    write(tmp_path, {path: mail.message(path[-1]) for path in paths})
    maps = ["--map=bills=billing", "--map=Home/Misc=", "--map=Nope=travel"]
    out, err = run("mail_import", tmp_path, *FOLDERS, *maps, "--list-labels")
    assert [" ".join(line.split()) for line in out.splitlines()] == [
        "2 Bills label billing",
        "1 Home/Misc no label",
        "1 Sent skipped",
        "1 Work/Misc label Misc",
    ]
    assert "'nope'" in err
    assert not Email.objects.exists()
    mail_import(tmp_path, *FOLDERS, *maps)
    assert labels(mailbox) == {"a": "Billing", "b": "Billing", "c": None, "d": "Misc"}


@given(st.lists(st.text(max_size=150) | st.sampled_from(["&AAA-", "&2AA-", ".", "\udcff", "/"])))
def test_any_folder_name_gives_a_role_or_a_name_that_can_be_stored(folder):
    meaning = ByFolder({}).file(Found("a", tuple(folder), b""), b"")
    assert not isinstance(meaning, str) or (meaning.encode().strip() and "\0" not in meaning)


def test_thunderbird(tmp_path, mailbox):
    def folder(*subjects, status="0001"):
        raws = [f"X-Mozilla-Status: {status}\n".encode() + mail.message(s) for s in subjects]
        return as_mbox(*raws, separator=b"From - Tue Mar 10 09:14:00 2026\n")

    files = {
        "Local Folders/Work": folder("A") + folder("Moved away", status="0009"),
        "Local Folders/Work.sbd/Tax 2025": folder("B"),
        "Local Folders/Nothing yet": b"",
        "Local Folders/Nothing yet.msf": b"// mork",
        "Local Folders/Trash": b"",
        "Local Folders/msgFilterRules.dat": b'version="9"',
        "imap.example.org/INBOX": folder("C"),
        "imap.example.org/INBOX.sbd/Garden": folder("D", "E"),
        "imap.example.org/Sent": folder("F"),
    }
    assert mail_import(write(tmp_path, files), *FOLDERS).err == ""
    assert labels(mailbox) == {
        "A": "Work",
        "B": "Tax 2025",
        "C": None,
        "D": "Garden",
        "E": "Garden",
    }


def test_apple_mail_s_export(tmp_path, mailbox):
    files = {
        "Work.mbox/mbox": as_mbox(mail.message("A")),
        "Work.mbox/table_of_contents": b"\0\1",
        "Work/Plans.mbox/mbox": as_mbox(mail.message("B"), mail.message("C")),
        "Empty.mbox/mbox": b"",
        "INBOX.mbox/mbox": as_mbox(mail.message("D")),
        "Sent Messages.mbox/mbox": as_mbox(mail.message("E")),
    }
    mail_import(write(tmp_path, files) / "Work.mbox", *FOLDERS)
    assert labels(mailbox) == {"A": "Work"}
    assert mail_import(tmp_path, *FOLDERS).err == ""
    assert labels(mailbox) == {"A": "Work", "B": "Plans", "C": "Plans", "D": None}


def test_apple_mail_s_own_store(tmp_path, mailbox):
    raw = mail.message("A")
    emlx = b"%-10d\n%b<?xml version='1.0'?><plist/>" % (len(raw), raw)
    files = {
        "1/Messages/1.emlx": emlx,
        "1/Messages/2.partial.emlx": emlx,
        "1/Messages/3.emlx": emlx[:100],
        "1/Attachments/2/1/forwarded.eml": mail.message("B"),
    }
    write(tmp_path / UUID / "Work.mbox" / UUID / "Data", files)
    [cut] = mail_import(tmp_path, *FOLDERS).err.splitlines()
    assert "cut short" in cut
    assert (labels(mailbox), originals(mailbox)) == ({"A": "Work"}, [raw])


def from_gmail(subject, header):
    return f"X-GM-THRID: 1\nX-Gmail-Labels: {header}\n".encode() + mail.message(subject)


@pytest.fixture
def archive(tmp_path):
    encoded = base64.b64encode('Geöffnet,"Büro, alt",Kategorie Werbung'.encode()).decode()
    headers = {
        "mapped": "Archived,Opened,Category Promotions,Receipts",
        "folded": "Inbox,Category\n Updates,Receipts",
        "encoded": f"=?UTF-8?B?{encoded}?=",
        "known": "Inbox,Travel",
        "torn": "Travel,Billing",
        "guessed": "Inbox,Unread,Category Promotions",
        "own": "Hobbies",
        "spam": "Spam,Category Promotions",
        "to myself": "Sent,Inbox",
        "sent": "Sent,Receipts",
        "binned": "Trash,Receipts",
    }
    files = {
        "Takeout/Mail/All mail Including Spam and Trash.mbox": as_mbox(
            *(from_gmail(*item) for item in headers.items())
        ),
        "Takeout/Mail/User Settings/Filters.json": b"{}",
        "Takeout/archive_browser.html": b"<html>",
    }
    return write(tmp_path, {"takeout.zip": as_zip(files)}) / "takeout.zip"


def test_takeout_s_labels_are_listed_with_counts(archive, db):
    out, err = run("mail_import", archive, *TAKEOUT, "--list-labels")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert {
        "4 Receipts no label",
        "3 Category Promotions no label: Gmail's guess",
        "1 Category Updates no label: Gmail's guess",
        "1 Büro, alt no label",
        "2 Travel label Travel",
        "1 Sent skipped",
    } <= set(lines)
    assert (err, Mailbox.objects.count()) == ("", 0)


def test_takeout_s_labels_are_mapped(archive, mailbox):
    out = mail_import(archive, *TAKEOUT, "--map=Receipts=billing", "--map=Büro, alt=Office").out
    assert labels(mailbox) == {
        "mapped": "Billing",
        "folded": "Billing",
        "encoded": "Office",
        "known": "Travel",
        "spam": "Spam",
    } | dict.fromkeys(["torn", "guessed", "own", "to myself"])
    assert [category.name for category in mailbox.categories.all()] == ["Office"]
    assert "Hobbies" in out.partition("--map")[2]


def test_gmail_s_guess_counts_only_if_mapped_and_after_a_person_s_label(archive, mailbox):
    mail_import(archive, *TAKEOUT, "--map=Category Promotions=promotion", "--map=Receipts=billing")
    found = labels(mailbox)
    assert [found[key] for key in ("guessed", "mapped", "spam")] == ["Promotion", "Billing", "Spam"]


@pytest.mark.parametrize("options", [(), FOLDERS])
def test_the_header_is_believed_only_when_asked(options, archive, mailbox):
    categories = Category.objects.count()
    mail_import(archive, *options)
    api.ingest(from_gmail("incoming", "Travel"), mailbox)
    assert mailbox.emails.count() == 12
    assert (Label.objects.count(), Category.objects.count()) == (0, categories)


@pytest.mark.parametrize(
    ("name", "subjects"),
    [("takeout-localised", {"received"}), ("takeout-to-self", {"received", "note to self"})],
)
def test_takeout_in_czech_and_german(name, subjects, mailbox):
    mail_import(AWKWARD_FILES / f"{name}.mbox", *TAKEOUT)
    assert set(labels(mailbox)) == subjects


@pytest.mark.parametrize(
    "names",
    [
        "Odebrane|Wysłane|Wersje robocze|Kosz|Spam|Kategoria Oferty",
        "Входящие|Отправленные|Черновики|Корзина|Спам|Категория: Промоакции",
        "受信トレイ|送信済み|下書き|ゴミ箱|迷惑メール|カテゴリ_プロモーション",
        "받은편지함|보낸편지함|임시보관함|휴지통|스팸함|카테고리 프로모션",
        "Gelen Kutusu|Gönderilmiş Postalar|Taslaklar|Çöp Kutusu|İstenmeyen|Kategori Tanıtımlar",
        "Recibidos|Enviados|Borradores|Papelera|Spam|Categoría:Promociones",
    ],
)
def test_takeout_in_other_languages(names, tmp_path, mailbox):
    inbox, sent, drafts, trash, spam, guess = names.split("|")
    headers = {"in": f"{inbox},{guess}", "self": f"{sent},{inbox}", "spam": spam}
    headers |= {"sent": sent, "draft": drafts, "binned": trash}
    write(tmp_path, {"a.mbox": as_mbox(*(from_gmail(*item) for item in headers.items()))})
    assert "--map" not in mail_import(tmp_path, *TAKEOUT).out
    assert labels(mailbox) == {"in": None, "self": None, "spam": "Spam"}


def test_folder_names_cover_the_starter_s_languages_and_mean_one_thing_each():
    package = resources.files("mailclassifier")
    languages = tomllib.loads((package / "sources/folder_names.toml").read_text("utf-8"))
    assert {path.name for path in (package / "engine/starter/examples").iterdir()} <= {*languages}
    for kinds in languages.values():
        for kind, names in kinds.items():
            assert {folders.kind_of(name) for name in names.split(", ")} == {kind}


def test_archived_mail_to_oneself_is_kept(tmp_path, mailbox):
    raws = [
        b"X-Gmail-Labels: Archived,Sent\n" + mail.message(to, "Hi", "Robin@example.org", To=to)
        for to in ("robin@example.org", "ann@example.org")
    ]
    mail_import(write(tmp_path, {"a.mbox": as_mbox(*raws)}), *TAKEOUT)
    assert list(labels(mailbox)) == ["robin@example.org"]


def test_takeout_s_file_names_in_another_language(tmp_path, mailbox):
    def mbox(subject, header):
        separator = b"From 17@xxx Tue Mar 10 09:14:00 +0000 2026\n"
        return as_mbox(from_gmail(subject, header), separator=separator)

    long_label = "Unterlagen zur Steuer und zur Rente"
    packed = {
        "Takeout/E-Mail/Alle E-Mails einschließlich Spam und Papierkorb.mbox": mbox("A", "Wichtig"),
        f"Takeout/E-Mail/{long_label}.mbox": mbox("B", long_label),
        "Takeout/E-Mail/Nutzereinstellungen/Filter.json": b"{}",
        "Takeout/Archiv_Übersicht.html": b"<html>",
    }
    assert mail_import(write(tmp_path, {"a.zip": as_zip(packed)}) / "a.zip", *FOLDERS).err == ""
    assert labels(mailbox) == {"A": None, "B": long_label}


def test_a_sender_s_own_header_comes_second_to_takeout_s():
    raw = b"X-GM-THRID: 1\nX-Gmail-Labels: Inbox\n" + mail.message(X_Gmail_Labels="Travel")
    assert takeout.labels_of(raw) == ["Inbox"]


@given(st.binary() | st.text('",\\ =?utf8bq\0').map(str.encode))
def test_any_header_gives_names(header):
    names = takeout.labels_of(b"Subject: x\nX-Gmail-Labels: " + header + b"\n\n")
    assert all(name.encode() and "\0" not in name for name in names)
