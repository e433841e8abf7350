"""Reading the verdict that a mail server's spam filter wrote in a header."""

import re

from .message import ParsedEmail

# SpamAssassin and its like, then rspamd's X-Spamd-Result and those of its actions that mean spam.
_SAYS_SPAM = re.compile(
    r"yes|true|spam|[\w-]+: *true\b|(?:add[ _]header|rewrite[ _]subject|reject|quarantine|discard)$"
)
# Microsoft's spam confidence level runs from -1 to 9, and mail goes to Junk from 5.
_JUNK_LEVELS = frozenset("56789")
_MICROSOFT_SPAM = frozenset({"spm", "sks", "skb", "blk"})
# A safe sender, an allow list, a mail flow rule, or a release from quarantine.
_MICROSOFT_ALLOWED = frozenset({"sfe", "ska", "skn", "skq"})


def is_flagged_as_spam(email: ParsedEmail, header: str) -> bool:
    """Whether the topmost header of this name, which the site's own server adds, says spam."""
    name = header.lower()
    value = " ".join(email.header(name).lower().split())
    if name.endswith("-scl"):
        return value in _JUNK_LEVELS
    verdict = _field("sfv", value)
    if verdict in _MICROSOFT_ALLOWED:
        return False
    return (
        verdict in _MICROSOFT_SPAM
        or _field("scl", value) in _JUNK_LEVELS
        or bool(_SAYS_SPAM.match(value))
    )


def _field(name: str, report: str) -> str:
    """The first of this name: later fields repeat what the sending server called itself."""
    found = re.search(rf"(?:^|;) ?{name}: ?([\w-]*)", report)
    return found[1] if found else ""
