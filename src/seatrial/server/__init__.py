"""`seatrial serve`: the HTTP API and the web UI."""
