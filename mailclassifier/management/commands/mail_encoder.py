import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from ... import conf
from ...engine.features.encoder_files import EncoderError
from ...services.tagging import encoder_download, encoder_folder


class Command(BaseCommand):
    help = "Fetch the sentence encoder from the Hugging Face hub. From then on it is used."
    # They would warn of the very thing that this mends.
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--to",
            metavar="FOLDER",
            help="Fetch into a new folder, for the ENCODER setting to name, here or elsewhere.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if found := conf.problems(conf.given()):
            raise CommandError(" ".join(found))
        self.verbosity = options["verbosity"]
        model, folder = encoder_folder.hub_model(), encoder_folder.path()
        try:
            encoder_folder.require_extra()
            if options["to"] is not None:
                self.fetch_to(model or conf.DEFAULT_ENCODER, options["to"])
            elif folder is None:
                self.say("Nothing was fetched: the ENCODER setting turns the encoder off.")
            else:
                if not model:
                    encoder_folder.verify(folder)
                elif not encoder_download.has(model, folder):
                    self.fetch(model, folder)
                self.say(f"The encoder in {folder} is in use.")
        except (EncoderError, OSError) as error:
            raise CommandError(error) from None

    def fetch_to(self, model: str, given: str) -> None:
        folder = Path(os.path.expanduser(given)).resolve()
        # Fetching replaces the folder, and this one is the user's.
        if folder.exists() and any(folder.iterdir()):
            raise CommandError(f"{folder} is not empty. Name a new folder.")
        self.fetch(model, folder)
        self.say(f"To use it, set MAILCLASSIFIER['ENCODER'] to {str(folder)!r}.")

    def fetch(self, model: str, folder: Path) -> None:
        self.say(f"Fetching the sentence encoder {model} from the Hugging Face hub.")
        self.stdout.flush()
        encoder_download.fetch(model, folder)

    def say(self, text: str) -> None:
        if self.verbosity:
            self.stdout.write(text)
