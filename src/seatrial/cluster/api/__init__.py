"""Real API servers: how to reach one, ask it things and follow its changes."""
