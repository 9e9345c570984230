"""The built-in plugins, which `registry` lists. A plugin reads the cache, and never the queue or the scheduler."""
