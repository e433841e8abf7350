"""A message's DKIM state, from a trusted server's Authentication-Results or from DNS."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from .headers import in_unicode
from .mime_cost import BLANK_LINE

# In place of an authserv-id, for Microsoft 365, which writes none: believe the topmost header.
TOPMOST = "topmost"
MAX_SIGNATURES = 5

_MAX_HEADER_CHARS = 8_000
_REPORT = re.compile(rb"(?i)\nauthentication-results[ \t]*:(.*(?:\n[ \t].*)*+)")
_HEADER_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"?|\\.|[();]|[^"\\();]+')
_RESULT = re.compile(r"\s*dkim\s*(?:/\s*\d+\s*)?=\s*(\w+)")
# Gmail calls a signature that it checked and found wrong "neutral", and gives the cause beside it.
_CHECKED_AND_WRONG = re.compile(
    r'(?<=[=\s])neutral(?=\s*(?:\(|reason\s*=\s*")\s*(?:(?:body hash|signature) did not verify'
    r"|(?:signature )?verification failed|bad signature|body hash mismatch))"
)
_RESULT_DOMAIN = re.compile(r'\sheader\.d\s*=\s*"?([\w.-]+)')
_RESULT_IDENTITY = re.compile(r"\sheader\.i\s*=\s*\S*@([\w.-]+)")
_SIGNING_DOMAIN = re.compile(r"(?:^|;)\s*d\s*=\s*([\w.-]+)")
_SERVER = re.compile(r'\s*"?([^\s"]*)')


class Dkim(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNVERIFIED = "unverified"
    NONE = "none"


# What was found for one signature, and the domain that signed.
Verdict = tuple[Dkim, str]

_RESULT_STATES = {
    "pass": Dkim.PASS,
    "fail": Dkim.FAIL,
    "permerror": Dkim.FAIL,
    "hardfail": Dkim.FAIL,
    "policy": Dkim.UNVERIFIED,
    "neutral": Dkim.UNVERIFIED,
    "temperror": Dkim.UNVERIFIED,
}


@dataclass(frozen=True, kw_only=True)
class DkimPolicy:
    """Whose word on signatures to take. By default nobody's, and nothing is looked up."""

    authserv_ids: frozenset[str] = frozenset()
    verify: Callable[[bytes], list[Verdict]] | None = None


def assess(
    source: bytes, headers: Mapping[str, Sequence[str]], sender: str, policy: DkimPolicy
) -> tuple[Dkim, bool]:
    """The best state of any signature, and whether the sender's domain has one in that state."""
    verdicts: list[Verdict] = []
    if policy.authserv_ids:
        verdicts = _reported(_reports(source), policy.authserv_ids)
    if not verdicts:
        if "dkim-signature" not in headers:
            return Dkim.NONE, False
        verdicts = (policy.verify and policy.verify(source)) or [
            (Dkim.UNVERIFIED, match[1] if (match := _SIGNING_DOMAIN.search(value)) else "")
            for value in headers["dkim-signature"][:MAX_SIGNATURES]
        ]
    found = {state for state, _ in verdicts}
    best = next(state for state in Dkim if state in found)
    owner = organisation(sender.rpartition("@")[2])
    return best, any(
        state is best and domain and organisation(domain) == owner for state, domain in verdicts
    )


@lru_cache(maxsize=4096)
def organisation(domain: str) -> str:
    """The registered part of a domain: example.co.uk for mail.example.co.uk."""
    domain = in_unicode(domain.lower())
    return _public_suffixes().privatesuffix(domain) or domain


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def _reports(source: bytes) -> Iterator[str]:
    """As written and in order: decoding an encoded word could make a sender's text a result."""
    blank = BLANK_LINE.search(source)
    for report in _REPORT.finditer(b"\n" + source[: blank.start() if blank else None]):
        yield report[1].decode("latin-1")


def _reported(values: Iterable[str], trusted: frozenset[str]) -> list[Verdict]:
    # Servers add headers at the top, so a forged copy lies below the real report on DKIM.
    for position, value in enumerate(values):
        text = " ".join(value[:_MAX_HEADER_CHARS].lower().split())
        clauses = list(_clauses(_CHECKED_AND_WRONG.sub("fail", text)))
        server = _SERVER.match(clauses[0])
        if (server and server[1] in trusted) or (position == 0 and TOPMOST in trusted):
            results = [(match[1], clause) for clause in clauses if (match := _RESULT.match(clause))]
            if results:
                return [
                    (_RESULT_STATES[result], _reported_domain(clause))
                    for result, clause in results
                    if result in _RESULT_STATES
                ]
    return []


def _reported_domain(clause: str) -> str:
    match = _RESULT_DOMAIN.search(clause) or _RESULT_IDENTITY.search(clause)
    return match[1] if match else ""


def _clauses(value: str) -> Iterator[str]:
    """Split at semicolons and drop comments. Comments and quoted strings may hold sender's text."""
    clause, depth = "", 0
    for token in _HEADER_TOKEN.findall(value):
        if token == "(":
            depth += 1
            clause += " "
        elif token == ")":
            depth = max(depth - 1, 0)
        elif depth:
            continue
        elif token == ";":
            yield clause
            clause = ""
        else:
            clause += "".join(token.split()) if token[0] == '"' else token
    yield clause
