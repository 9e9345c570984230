"""Files of the real scheduler's answers: one record of oracle.py a line, gzipped."""

import gzip
import json
from pathlib import Path

CORPUS = Path(__file__).parent / "corpus"


def read(path):
    with gzip.open(path, "rt") as lines:
        return [json.loads(line) for line in lines]


def write(path, records):
    text = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def corpus():
    return [record for path in sorted(CORPUS.glob("*.jsonl.gz")) for record in read(path)]


def probes_of(record):
    return [step for step in record.get("probes", record.get("steps")) if "expect" in step]
