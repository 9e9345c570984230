"""Finds the labels and annotations that an expression or a template may read."""

import re
from collections.abc import Iterable

_KEY = re.compile(r"""["'`]([\w.-]+(?:/[\w.-]+)?)["'`]""")


def keys_in(texts: Iterable[str], section: str) -> frozenset[str]:
    """Generous: any quoted word of a text that mentions the section may be a key of it."""
    dotted = re.compile(rf"\.{section}\.(\w+)")
    return frozenset(key for text in texts if section in text for key in _KEY.findall(text) + dotted.findall(text))
