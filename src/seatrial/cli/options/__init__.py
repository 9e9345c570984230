"""The options that commands share, and what is made of their values. Nothing here imports a command."""
