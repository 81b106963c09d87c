"""Reads a cluster's log from NATS itself, while it is written and trimmed. server/cluster/entry.h has the layout."""

import base64
import collections
import contextlib
import itertools
import json
import struct

import harness

HEADER = struct.Struct("<4sHBBQ32s11Q")
EPOCH, COMMIT, HEARTBEAT, RESIGNATION = 1, 2, 3, 4
LAST_PART = 1
NO_MESSAGE = 10037  # JetStream's error code
# `stored_at` is where JetStream has it, and `position` where its writer meant it to be.
Entry = collections.namedtuple("Entry", "stored_at size kind flags checksum cluster position previous base_position "
                                        "base_hash epoch epoch_position run seat seq part takeover_ms")


def decode(stored_at, data):
    magic, version, kind, flags, checksum, cluster, *numbers = HEADER.unpack_from(data)
    assert (magic, version) == (b"WEIR", 1), f"message {stored_at} starts with {data[:8]!r}"
    return Entry(stored_at, len(data) - HEADER.size, kind, flags, checksum, cluster.decode(), *numbers)


def in_force(entries):
    """Without those that landed elsewhere than after the entry that they name, which every reader skips."""
    return [entry for before, entry in itertools.pairwise([None, *entries]) if entry.position == entry.stored_at and
            (before is None or before.stored_at != entry.stored_at - 1 or before.checksum == entry.previous)]


def unfinished_commits(entries):
    """The last part that was stored of each commit that was cut off."""
    return [entry for entry, following in itertools.pairwise(in_force(entries))
            if entry.kind == COMMIT and not entry.flags & LAST_PART and following.stored_at == entry.stored_at + 1 and
            (following.kind, following.part) != (COMMIT, entry.part + 1)]


class Recorder:
    """`entries` lacks only what was trimmed before it could be read. `first` is where the log starts now."""

    def __init__(self, nodes):
        self.nodes, self.stream = nodes, f"WEIR_{nodes.name}"
        self.entries, self.checksums = [], set()
        self.first = self.next = 1
        self.created = None
        self.rounds = 0  # how often it has read to the end

    def run(self, ending):
        for server in itertools.cycle(self.nodes.nats):
            if ending.wait(0.05):
                return
            with contextlib.suppress(OSError, LookupError, ValueError):
                client = server.client(timeout_s=1)
                with client.socket, client.file:
                    while not ending.wait(0.1):
                        self._catch_up(client)

    def wait_for_end(self):
        rounds = self.rounds
        harness.wait_until(lambda: self.rounds > rounds + 1, "the log to be read")

    def _ask(self, client, verb, body=""):
        client.publish(f"$JS.API.STREAM.{verb}.{self.stream}", [body], reply="_INBOX.test")
        return json.loads(client.next_message()[2])

    def _catch_up(self, client):
        info = self._ask(client, "INFO")
        state = info["state"]
        if info["created"] != self.created:  # a node has made the stream again
            self.created, self.next = info["created"], 1
        self.first = state["first_seq"]
        self.next = min(self.next, state["last_seq"] + 1)  # NATS may have elected a server that has less
        for position in range(max(self.next, self.first), state["last_seq"] + 1):
            answer = self._ask(client, "MSG.GET", json.dumps({"seq": position}))
            if answer.get("error", {}).get("err_code") == NO_MESSAGE:
                return
            if (message := answer["message"])["seq"] != position:
                raise LookupError("a late answer to an earlier question")
            if (entry := decode(position, base64.b64decode(message["data"]))).checksum not in self.checksums:
                self.entries.append(entry)
                self.checksums.add(entry.checksum)
            self.next = position + 1
        self.rounds += 1
