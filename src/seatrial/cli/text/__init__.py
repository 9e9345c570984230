"""Each command's result, for reading in a terminal. Nothing here runs a simulation."""
