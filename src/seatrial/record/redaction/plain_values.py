"""Which texts are too plain to hold a credential, and which keys suggest that they hold one all the same."""

import re
from functools import lru_cache

LONGEST = 63

_SECRET_STEMS = re.compile(
    r"passw|passphrase|passcode|pwd|secret|token|credential|authori[sz]|bearer|cookie|signature|private|encrypted"
    r"|connectionstring|stringdata|userdata|webhook|lastapplied|changecause"
)
_SECRET_WORD = re.compile(
    r"\w*(?<!mon)(?<!tur)keys?|(db|admin|root|user)?pass|pw|creds?|\w*auth|auth[nz]?|authentication|certs?|certificates?|pem"
    r"|dsn|jwt|otp|pin|psk|sas|salt|hmac|pat|session|licen[cs]e|login"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Several deployment tools keep a copy of the whole object in an annotation.
_COPY = re.compile(r"/(original|applied)$")

_NUMBER = r"[0-9]{1,19}(\.[0-9]{1,19})?"
_MEASURE = re.compile(
    rf"[+-]?{_NUMBER}([eE][+-]?[0-9]+|[KMGTPE]i|[numkMGTPE%])?|({_NUMBER}(ns|us|ms|s|m|h|d))+"
    r"|[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]+ ?(Z|[+-][0-9:]+)?"
)
# A colon may come before a port or a version, and not before a password.
_SIMPLE = re.compile(r"([\w .,/+%*()|-]|:(?=v?[0-9]+(\.|$)))*")
_SIGNS = re.compile(r"(^| )--?[a-z]|\bbasic \S|^(gh[pousr]_|glpat-|xox[a-z]-|[sr]k[-_]|hv[sb]\.|hf_)", re.IGNORECASE)
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_WORDS = re.compile(r"([A-Z]{2,5}|[A-Z]?[a-z]{2,20})([A-Z][a-z]{1,20})*[A-Z]{0,5}[0-9]{0,4}|[A-Z]{1,15}")
_TURN = re.compile(r"[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])")
_MOST_TURNS = 5
_LONGEST_CODE = 12
_URL_EXTRAS = re.compile(r"(?<=://)\S*@|\?.*", re.DOTALL)


@lru_cache(maxsize=1 << 14)
def suggests_secret(key: str) -> bool:
    words = words_of(key)
    return bool(_SECRET_STEMS.search("".join(words)) or _COPY.search(key) or any(map(_SECRET_WORD.fullmatch, words)))


def words_of(key: str) -> list[str]:
    """`db`, `user` and `key` of `DB_userKey`."""
    return [word.lower() for word in _WORD.findall(key)]


def is_plain(text: str) -> bool:
    """An amount, a time, or a few short words. A URL, a mail address, a command, JSON and a token are not."""
    return len(text) <= LONGEST and _is_plain(text)


def is_measure(text: str) -> bool:
    """An amount, a duration or a time."""
    return _MEASURE.fullmatch(text) is not None


def without_url_credentials(text: str) -> str:
    return _URL_EXTRAS.sub("", text) if "://" in text else text


@lru_cache(maxsize=1 << 14)
def _is_plain(text: str) -> bool:
    if is_measure(text):
        return True
    if not _SIMPLE.fullmatch(text) or _SIGNS.search(text) or (" " in text and suggests_secret(text)):
        return False
    return len(_TURN.findall(text)) <= _MOST_TURNS and not any(map(_is_random, _RUN.findall(text)))


def _is_random(run: str) -> bool:
    """Not words, nor a number, nor a short code in one letter case such as `24xlarge`."""
    is_code = len(run) <= _LONGEST_CODE and (run.islower() or run.isupper())
    return not (is_code or _WORDS.fullmatch(run) or is_measure(run))
