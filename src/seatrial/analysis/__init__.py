"""Commands that ask a question of one or more runs. They are clients of the engine, and print nothing."""
