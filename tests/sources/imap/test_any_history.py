"""Whatever happens, in any order: our writes are no labels, and the user's removal stands."""

import pytest
from django.db import transaction
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from mailclassifier.services.tagging import cache

from .people import Person, labels


def place(user):
    [(folder, _)] = user.sees()
    return folder


EVENTS = {
    "sync": lambda user: user.sync(),
    "tag billing": lambda user: user.tag("Gas", "billing"),
    "tag travel": lambda user: user.tag("Gas", "travel"),
    "use keywords": lambda user: user.configure(write_back="keywords"),
    "use folders": lambda user: user.configure(write_back="folders"),
    "new prefix": lambda user: user.configure(prefix=user.account.prefix + "x"),
    "renumber": lambda user: user.renumber(place(user)),
    "set up again": lambda user: set_up_again(user),
}
histories = st.lists(st.tuples(st.sampled_from(sorted(EVENTS)), st.booleans()), max_size=6)


def set_up_again(user):
    kept = {"write_back": user.account.write_back, "prefix": user.account.prefix}
    user.account.delete()
    user.account = user.add_account(**kept)


def live(user, history):
    for event, then_sync in history:
        EVENTS[event](user)
        if then_sync:
            user.sync()
    user.sync()
    user.sync()


@pytest.mark.parametrize("way", ["keywords", "folders"])
# Each example talks to the server a few hundred times, so there are few and none is shrunk.
@settings(
    max_examples=max(settings().max_examples // 100, 5), phases=[Phase.explicit, Phase.generate]
)
@example(before=[], after=[("new prefix", False), ("set up again", False)])
@given(before=histories, after=histories)
def test_any_history(dovecot, mailbox, way, before, after):
    with transaction.atomic(), Person(dovecot, mailbox) as user:
        cache.forget()
        user.configure(write_back=way)
        user.receive("Gas")
        live(user, before)
        assert (user.subjects(), labels()) == (["Gas"], {})
        folder = place(user)
        user.retag("Gas", remove=list(user.sees()[folder, "Gas"]), folder=folder)
        if folder != "INBOX":
            user.move("Gas", folder, "INBOX")
        live(user, after)
        assert user.sees() == {("INBOX", "Gas"): set()}
        assert (user.subjects(), labels()) == (["Gas"], {})
        transaction.set_rollback(True)
