"""Each command's result, for reading in a terminal."""
