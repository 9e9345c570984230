"""`seatrial serve`: the HTTP API and the web page. Nothing that a replay needs may live here."""
