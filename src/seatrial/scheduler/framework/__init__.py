"""The plugin interface, and the scheduling cycle that calls it. No particular plugin may be imported here."""
