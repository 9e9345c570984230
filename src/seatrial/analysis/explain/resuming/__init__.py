"""`explain` on a long run, from states that an earlier `explain` left in the user's cache."""
