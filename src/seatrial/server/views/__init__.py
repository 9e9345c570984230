"""Read-only summaries for the web page, small at any size of cluster. They are not a stable API."""
