"""Trimming HTML that would cost the parser, or the sanitiser, too much time or memory."""

import re
from itertools import islice

from .limits import MAX_HTML_TAGS

_NAME_ENDS = r"(?=[\t\n\f\r />])"
_ATTRIBUTE = re.compile(
    r"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+""", re.ASCII
)
_FLAGS = re.ASCII | re.IGNORECASE

# A parser reopens these, with all their attributes, in every block until they are closed. It keeps
# one link open, and three copies of any other tag.
_STYLING = "b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u"
_STYLING_NAME = re.compile(rf"(</?)(?:{_STYLING}){_NAME_ENDS}", _FLAGS)
_LINK_NAME = re.compile(rf"(</?)a{_NAME_ENDS}", _FLAGS)
# The lookahead only saves time: it passes over <td>, <div> and closing tags at once.
_FORMATTING_TAG = re.compile(
    rf"<(?=[abcefinsuABCEFINSU]|[tT][tT])(?i:a|{_STYLING})[\s/]"
    r"""(?:[^>=]*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+[^>]*+""",
    re.ASCII,
)
_HARMLESS_CHARS = 8_000
_NODE_BYTES = 200
_MAX_REOPENED_BYTES = 100 << 20

# Each attribute is compared with all before it, and those of every <html> or <body> are merged.
_FEW_ATTRIBUTES_CHARS = 128_000
_MAX_ATTRIBUTES = 100
_MAX_ROOT_TAGS = 100
_UNTIL_CROWDED_TAG = re.compile(
    rf"(?:[^<]++|<[a-z][^\s/>]*+(?:{_ATTRIBUTE.pattern}){{0,{_MAX_ATTRIBUTES}}}+[\s/]*+>"
    r"|<(?![a-z]))*+",
    _FLAGS,
)
# The end of a cell or row counts with the start of the next: tables are long, but not deep.
_TAG = re.compile(r"<(?:/t[dh]>\s*+(?:</tr>\s*+)?<(?=t[dhr][\s>]))?", _FLAGS)
_ROOT_TAG = re.compile(rf"<(?:html|body){_NAME_ENDS}", _FLAGS)


def within_tag_limit(source: str) -> str:
    # A tag takes three characters or more.
    if len(source) > 3 * MAX_HTML_TAGS and source.count("<") > MAX_HTML_TAGS:
        return _before(_TAG, MAX_HTML_TAGS, source)
    return source


def without_crowded_tags(source: str) -> str:
    if len(source) <= _FEW_ATTRIBUTES_CHARS:
        return source
    roomy = _UNTIL_CROWDED_TAG.match(_before(_ROOT_TAG, _MAX_ROOT_TAGS, source))
    return source[: max(roomy.end() if roomy else 0, _FEW_ATTRIBUTES_CHARS)]


def affordable(source: str) -> str:
    """For HTML that is within the limit on tags. Ordinary mail comes back as it is."""
    if len(source) <= _HARMLESS_CHARS:
        return source
    source = without_crowded_tags(source)
    formatting = set(_FORMATTING_TAG.findall(source))
    links = [tag for tag in formatting if tag[1] in "aA"]
    styling = formatting.difference(links)
    room = _MAX_REOPENED_BYTES // (source.count("<") or 1)
    # An attribute takes two characters or more, so most mail is cleared without counting them.
    chars = room // _NODE_BYTES * 2
    if 3 * sum(map(len, styling)) > chars and 3 * sum(map(_memory, styling)) > room:
        source = _STYLING_NAME.sub(r"\1span", source)
    if any(_memory(link) > room for link in links if len(link) > chars):
        source = _LINK_NAME.sub(r"\1span", source)
    return source


def _before(tag: re.Pattern[str], most: int, source: str) -> str:
    extra = next(islice(tag.finditer(source), most, None), None)
    return source[: extra.start()] if extra else source


def _memory(tag: str) -> int:
    return len(tag) + _NODE_BYTES * len(_ATTRIBUTE.findall(tag))
