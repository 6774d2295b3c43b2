"""Run the command as a person or a script does."""

import os
import pty
import subprocess

from tests.support.processes import PEDCC, environment


def run(*arguments, status=0, typed=None, both=False, cwd=None, **settings):
    """With `typed`, its input is a terminal. Messages are returned too for `both`, or for a failure."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, (typed or "").encode())
    try:
        done = subprocess.run(
            [PEDCC, *map(str, arguments)],
            env=environment(**settings),
            stdin=subprocess.DEVNULL if typed is None else terminal,
            cwd=cwd,
            capture_output=True,
            text=True,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr if status or both else done.stdout
