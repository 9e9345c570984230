"""The command line: it reads options, calls the library and prints the answer.

Nothing here decides what a run does. A command imports what is slow inside its function, so that --help stays quick.
"""
