"""`mail_encoder` and its system check."""

import json
import shutil
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from mailclassifier import checks, conf
from mailclassifier.services.tagging import encoder_folder

from ..servers import free_port
from .hub import COMMIT, Hub
from .processes import PATIENCE, Site

NETWORK = "onnx/model_quantized.onnx"


@pytest.fixture
def hub(encoder_files, tmp_path):
    with Hub(shutil.copytree(encoder_files, tmp_path / "hub")) as hub:
        yield hub


@pytest.fixture
def site(hub, tmp_path):
    with Site(tmp_path, **hub.variables) as site:
        yield site


def fetched(site):
    return sorted((site.folder / "data/mailclassifier-encoders").iterdir())


def failure(site):
    command = site.start_command("mail_encoder")
    assert command.popen.wait(PATIENCE) == 1
    assert "Traceback" not in command.output
    assert fetched(site) == []
    return command.output


def test_it_fetches_the_pinned_files_once_even_when_run_twice_at_a_time(site, hub):
    commands = [site.start(name, "python", "manage.py", "mail_encoder") for name in "ab"]
    assert [command.popen.wait(PATIENCE) for command in commands] == [0, 0], site.logs()
    assert all(f"/resolve/{encoder_folder.PINNED_REVISION}/" in path for path in hub.asked)
    hub.asked.clear()
    assert "is in use" in site.manage("mail_encoder")
    assert hub.asked == []
    code = "from mailclassifier.services.tagging import encoding\n"
    assert site.python(f"{code}print(encoding.current().dimensions)") == 384

    [folder] = fetched(site)
    (folder / NETWORK).write_bytes(b"cut short")
    site.manage("mail_encoder")
    assert encoder_folder.is_pinned(folder)
    assert fetched(site) == [folder]


def test_the_default_must_match_its_pin_whatever_the_hub_says(site, hub):
    with (hub.folder / "tokenizer.json").open("a") as tokenizer:
        tokenizer.write("\n")
    assert "wrong checksum" in failure(site)


def test_with_no_network_it_says_so(site):
    site.environment["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    assert "cannot be fetched" in failure(site)


def test_another_model_comes_from_one_commit(site, hub):
    (hub.folder / NETWORK).rename(hub.folder / "onnx/model.onnx")
    site.environment["MAILCLASSIFIER"] = json.dumps({"ENCODER": "acme/polyglot@v2"})
    site.manage("mail_encoder")
    assert hub.asked[0] == "/acme/polyglot/resolve/v2/tokenizer.json"
    assert all(COMMIT in path for path in hub.asked[1:])
    assert (fetched(site)[0] / "onnx/model.onnx").is_file()


@pytest.mark.parametrize("cause", ["wrong checksum", "has no onnx/", "cannot be loaded"])
def test_another_model_is_kept_only_if_it_works(site, hub, cause):
    site.environment["MAILCLASSIFIER"] = json.dumps({"ENCODER": "acme/polyglot"})
    if cause == "wrong checksum":
        hub.spoils_downloads = True
    elif cause == "cannot be loaded":
        (hub.folder / NETWORK).write_bytes(b"not a network")
    else:
        (hub.folder / NETWORK).unlink()
    assert cause in failure(site)


def test_a_folder_can_be_made_for_offline_use(site, settings, tmp_path, capsys):
    site.manage("mail_encoder", "--to", str(tmp_path / "new/encoder"))
    settings.MAILCLASSIFIER = {"ENCODER": (tmp_path / "new").rename(tmp_path / "moved") / "encoder"}
    call_command("mail_encoder")
    assert "is in use" in capsys.readouterr().out
    assert checks.check_encoder() == []


def test_a_folder_of_the_users_is_never_replaced(settings, tmp_path):
    (tmp_path / "notes.txt").write_text("Mine")
    with pytest.raises(CommandError, match="not empty"):
        call_command("mail_encoder", to=str(tmp_path))
    settings.MAILCLASSIFIER = {"ENCODER": tmp_path}
    with pytest.raises(CommandError, match="has no tokenizer"):
        call_command("mail_encoder")
    assert (tmp_path / "notes.txt").read_text() == "Mine"


def test_the_check_speaks_of_an_encoder_that_is_named_or_fetched(settings, tmp_path, encoder_files):
    def warnings():
        return " ".join(f"{found.id} {found.msg}" for found in checks.check_encoder())

    settings.DATA_DIR = tmp_path
    assert warnings() == ""
    folder = shutil.copytree(encoder_files, encoder_folder.path())
    assert warnings() == ""
    (folder / NETWORK).write_bytes(b"cut short")
    assert "W001" in warnings()
    assert "cannot be loaded" in warnings()
    settings.MAILCLASSIFIER = {"ENCODER": ""}
    assert warnings() == ""
    for named in ("acme/polyglot", tmp_path / "missing"):
        settings.MAILCLASSIFIER = {"ENCODER": named}
        assert "There is no folder" in warnings()


@pytest.mark.parametrize("value", ["encoder", "./a", "../a", "~/a", "a/b/c", Path("a/b"), None])
def test_a_setting_that_is_no_model_and_no_absolute_path_is_refused(settings, value):
    settings.MAILCLASSIFIER = {"ENCODER": value}
    assert "absolute path" in conf.problems(conf.given())[0]
    assert checks.check_encoder() == []
    with pytest.raises(CommandError, match="absolute path"):
        call_command("mail_encoder")


def test_the_files_stay_with_the_project(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert encoder_folder.path().parents[1] == settings.DATA_DIR
    del settings.DATA_DIR
    assert encoder_folder.path().parents[1] == settings.BASE_DIR
    del settings.BASE_DIR
    assert encoder_folder.path().parents[1] == tmp_path / ".local/share"
