"""The files in the body of an import. Each is kept in a folder of the server's, under a name that it chooses."""

import re
from email.parser import HeaderParser
from pathlib import Path, PureWindowsPath

from seatrial.base.errors import InputError
from seatrial.server.bodies import BODY
from seatrial.sources.text.files import File, Upload

MOST_FILES = 1000
_FORM = re.compile(rb"(--[^\r\n]{1,70})\r\n(?=Content-(?:Disposition|Type):)", re.IGNORECASE)


def is_form(body: bytes) -> bool:
    return bool(_FORM.match(body))


def uploads_in(body: bytes, folder: Path) -> list[Upload]:
    """The files of a form, or else the body as one file."""
    parts = _parts(body) if is_form(body) else [(BODY, body)]
    sent: dict[str, File] = {}
    uploads = []
    for number, (name, content) in enumerate(parts):
        (path := folder / str(number)).write_bytes(content)
        uploads.append(Upload(path, f"{name} ({number + 1})" if name in sent else name, sent))
        sent.setdefault(name, uploads[-1])
    return uploads


def _parts(body: bytes) -> list[tuple[str, bytes]]:
    boundary, _, rest = body.partition(b"\r\n")
    *parts, end = rest.split(b"\r\n" + boundary, MOST_FILES)
    if not end.startswith(b"--"):
        excess = (
            f"has over {MOST_FILES:,} files; join them" if len(parts) == MOST_FILES else "is cut off; send it again"
        )
        raise InputError(f"{BODY} {excess}")
    named = []
    for part in parts:
        head, _, content = part.lstrip(b"\r\n").partition(b"\r\n\r\n")
        name = HeaderParser().parsestr(head[:4096].decode(errors="replace")).get_filename()
        if not name:
            raise InputError(f"{BODY} has a field that is no file; send each as with curl -F file=@FILE")
        named.append((PureWindowsPath(name).name[:200] or BODY, content))
    return named
