"""Takes the credentials out of a scheduler configuration. Plugins read all else of their arguments, so that stays."""

import re
from typing import Any

from seatrial.record.redaction.custom_values import PLACEHOLDER
from seatrial.record.redaction.kept_keys import FIELDS, KeptKeys
from seatrial.record.redaction.plain_values import suggests_secret, without_url_credentials

_NAMES_A_KEY = re.compile(r"key|keyFile|cert(File|Data)|\w*([tT]opology|[lL]abel|[aA]nnotation|[tT]aint|[sS]ort)Keys?")
_SELECTING = ("addedAffinity", "defaultConstraints")


def redacted_config(value: Any, keeping: KeptKeys, name: str = "") -> Any:
    if name in _SELECTING or keeping.wants(FIELDS, name):
        return value
    if isinstance(value, dict):
        return {key: redacted_config(each, keeping, key) for key, each in value.items()}
    if isinstance(value, list):
        return [redacted_config(each, keeping, name) for each in value]
    if not value or not isinstance(value, str):
        return value
    new = PLACEHOLDER if suggests_secret(name) and not _NAMES_A_KEY.fullmatch(name) else without_url_credentials(value)
    if new != value:
        keeping.note_removed(FIELDS, name)
    return new
