"""Runs a page of the manual as its reader would: each example in turn, in one shell, in the test's folder.

| Language | Is run                                                                                |
|----------|---------------------------------------------------------------------------------------|
| sh       | as it stands. `weir serve`, `watch` and `sim` are left running, as in another terminal |
| sql      | by `weir sql`. A line that starts with FROM and ends in a target is made a flow        |
| lines    | on the data port, which must find no fault                                            |
| c        | as the body of a function, by c_fragments.py                                          |
| others   | as a Note says. Without one, the test fails                                           |

An example that has its output below it is repeated until what it prints ends with that.

Nothing leaves loopback. The manual's ports are replaced by free ones, and any other address by one that refuses
connections, so a connector to an outside host is defined and tried but moves no rows.
"""

import contextlib
import dataclasses
import json
import os
import re
import select
import signal
import subprocess

import c_fragments
import harness
import pages
from cluster import reserve_port

DONE = b"the block is done\n"
PORT = re.compile(r"\b(74[1-4]\d|900\d|1883|4222|6222)\b")
ADDRESSES = re.compile(r"\b((?:https?|wss?|tcp|tls|mqtts?|nats|kafka|weirs?)://)([^/'\";\s]+)")
ENDLESS = re.compile(r"^(weir (?:serve|watch|sim)\b(?:.*\\\n)*.*?)( &)?$", re.MULTILINE)
FLOW_STEPS = re.compile(r"^FROM .* INTO \w+$", re.MULTILINE)

# Stands first on the PATH, and moves the ports that a command takes by default.
WEIR = """#!/bin/bash
[[ $1 != serve || $* == *--port* ]] || set -- "$@" --port 7411 --data-port 7412 --http-port 7413
[[ $* != "sim video" ]] || set -- "$@" --ports 7421,7422,7423
exec "$REAL_WEIR" "$@"
"""

# What examples and notes may call.
FUNCTIONS = r"""
export WEIR_SERVER=127.0.0.1:7411 no_proxy='*'
curl() { command curl --silent --show-error --fail "$@"; }

# Leaves a command running, once it has printed something. A simulator that feeds a server prints only at its end.
elsewhere() {
  terminal=$(mktemp -p .)
  "$@" >"$terminal" &
  running=($! "${running[@]}")
  until [[ -s $terminal || $2 == sim && $3 != video ]]; do kill -0 $!; sleep 0.02; done
}

# Ends those, the latest first, and fails unless each has ended well.
stop() {
  for job in "${running[@]}"; do kill "$job" || true; wait "$job"; done
  running=()
}

eventually() { until "$@"; do sleep 0.02; done; }

# Waits until a condition in SQL holds.
holds() { until [[ $(weir sql --format csv "SELECT ($1) AS holds") == *1 ]]; do sleep 0.02; done; }
"""


@dataclasses.dataclass
class Note:
    """What an example needs. All but `not_run` are shell commands, which find the example in the file `example`."""

    before: str = ""
    command: str = ""  # runs it, in place of its language's way
    printed_by: str = ""  # prints JSON with the members and types that the example shows
    after: str = ""
    not_run: str = ""  # the reason


@dataclasses.dataclass
class Plan:
    """What a page needs. A key of `notes` is a piece of the examples that it is for."""

    notes: dict = dataclasses.field(default_factory=dict)
    start: str = "weir serve"
    stand_ins: dict = dataclasses.field(default_factory=dict)  # replacements in the page's text


def has_shape(value, shown):
    if isinstance(shown, dict):
        return isinstance(value, dict) and all(name in value and has_shape(value[name], shown[name]) for name in shown)
    if isinstance(shown, list):
        return isinstance(value, list) and all(any(has_shape(item, one) for item in value) for one in shown)
    return type(value) is type(shown)


def json_values(text):
    values = []
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        values.append(value)
        text = text[end:]
    return values


class Loopback:
    """Rewrites a text's ports and addresses, the same way each time."""

    def __init__(self, test):
        self.test, self.ports = test, {}

    def port(self, match):
        if match[0] not in self.ports:
            self.ports[match[0]] = str(reserve_port(self.test))
        return self.ports[match[0]]

    def addresses(self, match):
        ours = rf"(127\.0\.0\.\d|localhost):({'|'.join(self.ports.values())})"
        return match[0] if re.fullmatch(rf"{ours}(,{ours})*", match[2]) else match[1] + self.test.dead_address

    def confine(self, text):
        return ADDRESSES.sub(self.addresses, PORT.sub(self.port, text)).replace("0.0.0.0", harness.HOST)


class Shell:
    def __init__(self, test):
        self.log = test.folder / "stderr.log"
        environment = {"PATH": f"{test.folder}/bin:/usr/bin:/bin:/usr/sbin", "REAL_WEIR": str(harness.BINARY)}
        with self.log.open("wb") as log:
            self.process = test.spawn("-eo", "pipefail", program="/bin/bash", env=environment, stdin=subprocess.PIPE,
                                      stderr=log, text=False, start_new_session=True)
        test.addCleanup(self.end)

    def read(self):
        """Empty once every process that has the shell's output has ended; None after too long a silence."""
        for _ in range(harness.PATIENCE_S * 10):
            if select.select([self.process.stdout], [], [], 0.1)[0]:
                return os.read(self.process.stdout.fileno(), 1 << 16)
            if self.process.poll() is not None:
                break
        return None

    def run(self, commands):
        self.process.stdin.write(b"{ :\n" + commands.encode() + b"\n} </dev/null\necho " + DONE)
        self.process.stdin.flush()
        printed = b""
        while DONE not in printed:
            piece = self.read()
            assert piece, f"{commands}\ndid not finish:\n{printed.decode()}\n{self.log.read_text(errors='replace')}"
            printed += piece
        return printed.split(DONE)[0].decode()

    def end(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        harness.check_no_sanitizer_report(self.log.read_text(errors="replace"))


class Reader:
    def __init__(self, test, stand_ins):
        self.test, self.stand_ins, self.loopback = test, stand_ins, Loopback(test)
        test.write_file("bin/weir", self.loopback.confine(WEIR)).chmod(0o755)
        self.shell = Shell(test)
        self.run(FUNCTIONS)

    def adapt(self, text):
        for real, stand_in in self.stand_ins.items():
            text = text.replace(real, stand_in)
        return self.loopback.confine(text)

    def run(self, commands):
        return self.shell.run(ENDLESS.sub(r"elsewhere \1", self.adapt(commands)))

    def prepare(self, example):
        """Writes the file `example`, and returns the command that runs it, if its language has one."""
        text = self.adapt(example.text)
        if example.language == "sql" and example.text.startswith("FROM"):
            text = FLOW_STEPS.sub(lambda steps: f"CREATE FLOW into_{steps[0].split()[-1]} AS {steps[0]};", text)
        self.test.write_file("example", c_fragments.program(text) if example.language == "c" else text)
        return {"sh": example.text, "sql": "weir sql --format csv <example", "c": c_fragments.COMMAND,
                "lines": 'answer=$(nc -N 127.0.0.1 7412 <example); echo "$answer"; [[ -z $answer ]]'
                }.get(example.language)

    def expect(self, command, output):
        output = "\n" + self.adapt(output).rstrip()

        def printed():
            return ("\n" + self.run(command).rstrip())[-len(output):]
        try:
            harness.wait_until(lambda: printed() == output)
        except AssertionError as failure:
            if self.shell.process.poll() is not None:
                raise failure
            self.test.assertEqual(printed(), output, command)

    def try_example(self, example, note):
        usual = self.prepare(example)
        self.run(note.before)
        if note.printed_by:
            printed = json_values(self.run(note.printed_by))
            self.test.assertTrue(has_shape(printed, json_values(example.text)), f"{example.text}is not in {printed}")
        elif example.output is not None:
            self.expect(note.command or usual, example.output)
        else:
            self.test.assertTrue(note.command or usual, f"this needs a Note that runs it, or says why not:\n{example}")
            self.run(note.command or usual)
        self.run(note.after)


def note_for(example, notes):
    return next((note for piece, note in notes.items() if piece in example.text), Note())


def run(test, page, plan, common_notes=None):
    """`page` is the text. Unlike the plan's notes, `common_notes` need not each be used."""
    examples = pages.examples(page)
    for piece in plan.notes:
        test.assertTrue(any(piece in example.text for example in examples), f"no example has {piece!r} any more")
    noted = [(example, note_for(example, {**plan.notes, **(common_notes or {})})) for example in examples]
    if runnable := [(example, note) for example, note in noted if not note.not_run]:
        reader = Reader(test, plan.stand_ins)
        reader.run(plan.start)
        for example, note in runnable:
            reader.try_example(example, note)
        reader.run("stop")
