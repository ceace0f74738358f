"""Valid XML that RCCL's loader, which is no full XML parser, refuses."""

import re

_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_REFUSED = {
    "an <?xml ?> declaration": re.compile(rb"<\?"),
    "tabs": re.compile(rb"\t"),
    "attributes that are wrapped over lines": re.compile(rb"\n[ \t\r]*+[^<\s]"),
    "values in single quotes": re.compile(rb"='"),
    "spaces around =": re.compile(rb'=(?: ++"|(?<= =)")'),
}


def syntax_warnings(content: bytes) -> list[str]:
    if b"\0" in content[:4]:
        return ["line 1: RCCL refuses UTF-16; save the file as UTF-8 without a byte-order mark"]
    found = [(1, "a byte-order mark")] if content.startswith(b"\xef\xbb\xbf") else []
    content = _COMMENT.sub(lambda comment: b"\n" * comment[0].count(b"\n"), content)
    for words, pattern in _REFUSED.items():
        if match := pattern.search(content):
            found.append((content.count(b"\n", 0, match.start()) + 1, words))
    return [f"line {line}: RCCL refuses {words}" for line, words in found]
