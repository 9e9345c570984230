"""Tells apart two seatrials that may give different results, even under one version number."""

from hashlib import sha256
from pathlib import Path

import seatrial


def _digest_of_code() -> str:
    digest = sha256()
    for path in sorted(Path(seatrial.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


BUILD = f"{seatrial.__version__} (code {_digest_of_code()})"
