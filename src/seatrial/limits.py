"""Stated limits on input. Past one, the input is refused."""

ALLOCATION_ROWS_IN_FILE = 50_000_000
"""Rows that `--every` may put in allocation.csv."""
ALLOCATION_ROWS_IN_MEMORY = 5_000_000
"""Rows that `Result.allocation_every` may return."""

MAX_NESTING = 200
"""Levels of maps and lists in one object or document."""
MAX_ALIAS_VALUES = 1_000_000
"""Values that the aliases of one YAML document may stand for, beyond `MAX_ALIAS_FACTOR` times those written out."""
MAX_ALIAS_FACTOR = 100
MAX_EVENT_BYTES = 16 << 20
"""One line of a recording. An API server takes objects of up to 3 MiB."""
MAX_DOCUMENTS_BYTES = 4 << 30
"""One YAML or JSON file, uncompressed. Recordings are streamed and may be of any size."""
MAX_EXPANSION = 500
"""How many times its own size a compressed file may unpack to, once past `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 128 << 20

MAX_RETURNS_IN_A_ROW = 100
"""How often one displaced pod is queued again while the sources bring no new pod."""
