"""Runs a page of the docs as its reader would: each `sh` block in turn, in one shell, in the test's folder.

    walkthrough.run(self, "rewiring.md", ports=(7411, 7412, 7413))

A block that is followed by a plain one must only look. It is repeated until its output is what that one shows.
The page's `ports` are replaced by free ones. Whatever it leaves running gets SIGTERM at the end.
"""

import contextlib
import os
import re
import select
import signal
import socket
import subprocess

import harness

BLOCK = re.compile(r"```sh\n((?:(?!```).)*)```(?:\n\n```\n(.*?)```)?", re.DOTALL)
DONE = b"the block is done\n"


def hold_port(test):
    """A program that sets SO_REUSEADDR can listen there, and the system gives the port to no one else."""
    held = test.enterContext(socket.socket())
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind((harness.HOST, 0))
    return str(held.getsockname()[1])


class Shell:
    def __init__(self, test, address):
        self.log = test.folder / "stderr.log"
        path = f"{harness.BINARY.parent}:/usr/bin:/bin"
        with self.log.open("wb") as log:
            self.process = test.spawn("-e", program="/bin/bash", env={"PATH": path, "WEIR_SERVER": address},
                                      stdin=subprocess.PIPE, stderr=log, text=False, start_new_session=True)
        test.addCleanup(self.end)

    def read(self):
        """Empty once every process that has the shell's output has ended; None after too long a silence."""
        ready, _, _ = select.select([self.process.stdout], [], [], harness.PATIENCE_S)
        return os.read(self.process.stdout.fileno(), 1 << 16) if ready else None

    def run(self, commands):
        self.process.stdin.write(b"{\n" + commands.encode() + b"} </dev/null\necho " + DONE)
        self.process.stdin.flush()
        printed = b""
        while DONE not in printed:
            piece = self.read()
            assert piece, f"{commands}did not finish:\n{printed.decode()}\n{self.log.read_text()}"
            printed += piece
        return printed.split(DONE)[0].decode()

    def end(self):
        os.killpg(self.process.pid, signal.SIGTERM)
        while self.read():
            pass
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        harness.check_no_sanitizer_report(self.log.read_text(errors="replace"))


def run(test, page, ports):
    """Returns how many outputs it has compared. $WEIR_SERVER is the first port, as the default would be."""
    free = {str(port): hold_port(test) for port in ports}
    text = re.sub(rf"\b({'|'.join(free)})\b", lambda port: free[port[0]], (harness.ROOT / "docs" / page).read_text())
    shell = Shell(test, f"{harness.HOST}:{free[str(ports[0])]}")
    blocks = BLOCK.findall(text)
    for commands, shown in blocks:
        if shell.run(commands) == shown or not shown:
            continue
        try:
            harness.wait_until(lambda commands=commands, shown=shown: shell.run(commands) == shown)
        except AssertionError:
            test.assertEqual(shell.run(commands), shown, f"{commands}{shell.log.read_text()}")
    return sum(bool(shown) for _, shown in blocks)
