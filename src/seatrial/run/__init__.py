"""What a run is asked to do, and the one place where its parts are chosen and put together."""
