"""Events, and one reader or writer per file format."""
