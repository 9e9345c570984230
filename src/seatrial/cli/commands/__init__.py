"""One module for each command, which holds a click command of its own name. No command imports another."""
