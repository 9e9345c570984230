"""The name of a kind's resource, where no API server can be asked for it."""

import re


def plural_of(kind: str) -> str:
    word = kind.lower()
    if word.endswith("endpoints"):
        return word
    return f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else re.sub(r"(?<![aeiou])y$", "ie", word) + "s"
