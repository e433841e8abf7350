"""Fetching a sentence encoder from the Hugging Face hub. Nothing else in the app downloads."""

import os
import shutil
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

from ... import conf
from ...engine.features.encoder_files import NETWORKS, TOKENIZER, EncoderError, checksum
from . import encoder_folder

_SHA256_DIGITS = 64


def has(model: str, folder: Path) -> bool:
    """Whether there is nothing left to fetch."""
    if model == conf.DEFAULT_ENCODER:
        return encoder_folder.is_pinned(folder)
    with suppress(EncoderError):
        encoder_folder.verify(folder)
        return True
    return False


def fetch(model: str, folder: Path) -> None:
    """Put the model in the folder's place, whole and working, or raise `EncoderError`."""
    encoder_folder.require_extra()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".fetching-", dir=folder.parent) as scratch:
            new = Path(scratch, "new")
            _download(model, new, Path(scratch, "cache"))
            encoder_folder.verify(new)
            (new / ".gitignore").write_text("*\n")
            # Another process may have fetched it meanwhile, or do so between these lines.
            if not has(model, folder):
                with suppress(FileNotFoundError):
                    folder.rename(Path(scratch, "old"))
                new.rename(folder)
    except OSError as error:
        if not has(model, folder):
            raise EncoderError(f"{model} cannot be saved in {folder}: {error}") from error


def _download(model: str, folder: Path, cache: Path) -> None:
    # Read when the client is imported. It would describe this machine's software to the hub.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    repository, _, revision = model.partition("@")
    is_default = model == conf.DEFAULT_ENCODER
    revision = encoder_folder.PINNED_REVISION if is_default else revision or "main"
    for names in ((TOKENIZER,), NETWORKS):
        try:
            # The second file comes from the same commit as the first.
            name, revision, expected = _first_of(names, repository, revision)
            fetched = hf_hub_download(repository, name, revision=revision, cache_dir=cache)
        except Exception as error:  # The client lets through those of its HTTP library.
            cause = " ".join(str(error).split())
            raise EncoderError(f"{model} cannot be fetched: {cause}") from error
        if is_default:
            expected = encoder_folder.PINNED_CHECKSUMS.get(name, "none")
        if expected and checksum(Path(fetched)) != expected:
            raise EncoderError(f"{name} of {model} has the wrong checksum, so it was not kept.")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(fetched, folder / name)


def _first_of(names: tuple[str, ...], repository: str, revision: str) -> tuple[str, str, str]:
    """The first of these files that the hub has, its commit, and its SHA-256 if that is known.

    Unlike a download, this does not try again, so a machine with no network soon gives up.
    """
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import (
        HfHubHTTPError,
        RepositoryNotFoundError,
        RevisionNotFoundError,
    )

    for name in names:
        url = hf_hub_url(repository, name, revision=revision)
        try:
            found = get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        except (RepositoryNotFoundError, RevisionNotFoundError):
            raise
        except HfHubHTTPError as error:
            # By its status, as a mirror may not say what was not found.
            if error.response.status_code != HTTPStatus.NOT_FOUND:
                raise
        else:
            # A large file's ETag is its SHA-256.
            etag = found.etag or ""
            return name, found.commit_hash or revision, etag if len(etag) == _SHA256_DIGITS else ""
    raise EncoderError(f"it has no {' or '.join(names)}.")
