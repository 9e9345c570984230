"""On PYTHONPATH, this takes from Python what it lacks on Windows: in a command, and in every Python that it starts."""

import os
import runpy
import select
import signal
import socket
import subprocess
import sys

ABSENT = {
    signal: "SIGHUP SIGKILL SIGPIPE SIGALRM SIGPROF SIGQUIT SIGUSR1 ITIMER_PROF alarm setitimer pthread_sigmask",
    os: "fork register_at_fork killpg getpgrp getpgid setsid getuid geteuid fchmod chown mkfifo pread pwrite sysconf "
    "sched_getaffinity statvfs O_DIRECTORY O_NOFOLLOW O_NONBLOCK",
    select: "poll epoll",
    socket: "SO_REUSEPORT",
}
_start = subprocess.Popen.__init__


def start(self, args, *more, **options):
    assert not options.keys() & {"pass_fds", "preexec_fn", "process_group"}, options
    if args[1:3] == ["-I", "-S"]:  # These flags leave PYTHONPATH out.
        args = [*args[:3], __file__, *args[3:]]
    _start(self, args, *more, **options)


def remove_names():
    import asyncio  # noqa: F401 (these choose by platform, and would miss the names as they load)
    import random  # noqa: F401
    import shutil  # noqa: F401

    for module, names in ABSENT.items():
        for name in names.split():
            vars(module).pop(name, None)
    sys.modules.update(dict.fromkeys(("fcntl", "resource", "termios", "pty", "pwd", "grp")))
    subprocess.Popen.__init__ = start
    subprocess.Popen.kill = subprocess.Popen.terminate = lambda process: process.send_signal(9)


remove_names()
if __name__ == "__main__":
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
