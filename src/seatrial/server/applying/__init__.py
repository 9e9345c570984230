"""Create, Edit and Delete, as kubectl and an API server would carry them out."""
