"""The folder, or Gmail label, that write-back uses for each category."""

import re

from ...engine.parsing.message import one_line
from ...models import Category
from ...models.imap import ImapFolder
from .run import Run
from .server import Server


class Targets:
    """A folder that the user mapped to the category, or else one of ours under the prefix."""

    def __init__(self, run: Run, server: Server, categories: list[Category]) -> None:
        self._run, self._server = run, server
        start, separator = server.namespace()
        self._folders = {folder.name: folder for folder in run.account.folders.all()}
        self.names: dict[Category, str] = {}
        for category in categories:
            # Never Junk, which servers empty.
            mapped = (
                folder.name
                for folder in self._folders.values()
                if folder.category_id == category.pk and folder.on_server and not folder.role
            )
            leaf = re.sub(rf"[{re.escape(separator)}/*%]", "-", one_line(category.name))
            name = f"{start}{run.account.prefix}{separator}{leaf or category.slug}"
            known = self._folders.get(name)
            if name in self.names.values() or (
                known and known.category_id not in (None, category.pk)
            ):
                name = f"{name} {category.pk}"
            self.names[category] = next(mapped, name)

    def offer_all(self) -> None:
        """Make each folder once, so that the user has somewhere to move a message to."""
        for category, name in self.names.items():
            folder = self._folders.get(name)
            if folder is None or folder.on_server:
                with self._run.on_its_own():
                    self.ready(category)

    def ready(self, category: Category) -> ImapFolder:
        """The category's folder, created if it is missing and watched from now on."""
        name = self.names[category]
        folder = self._folders.get(name)
        if folder and folder.on_server and folder.category_id == category.pk:
            return folder
        # Whatever is in one of our folders already may be our doing, so it is not learnt from.
        state: dict[str, object] = {"on_server": True, "category": category, "learnt": category}
        if not (folder and folder.on_server):
            self._server.create(name)
            state["first_new_uid"] = 0
        self._folders[name], _ = self._run.account.folders.update_or_create(
            name=name, defaults=state
        )
        return self._folders[name]
