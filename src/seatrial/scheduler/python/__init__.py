"""Users' plugins and hooks in Python. `seatrial.plugin` is their public face."""
