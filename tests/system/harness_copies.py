"""Checked copies of a collection."""

import json
import time

from harness_basics import PATIENCE_S, exact


class Copy:
    """A client's copy of a collection. Fails on any change that does not fit it."""

    def __init__(self):
        self.columns = None
        self.ordered = False
        self.by_id = {}
        self.order = []
        self.resets = 0
        self.seq = None
        self.token = None

    @property
    def rows(self):
        return [self.by_id[row_id] for row_id in (self.order if self.ordered else self.by_id)]

    def equals(self, rows):
        """Order counts only in an ordered collection."""
        ours, theirs = exact(self.rows), exact(rows)
        return ours == theirs if self.ordered else sorted(ours) == sorted(theirs)

    def reset(self, columns, ordered):
        self.columns, self.ordered, self.by_id, self.order = columns, ordered, {}, []
        self.resets += 1

    def apply(self, change):
        """Takes a change as the server-sent events spell it."""
        op, row_id = change["op"], change["id"]
        assert self.columns is not None, f"a change before any reset: {change}"
        assert op in ("insert", "update", "delete") and isinstance(row_id, str), f"a malformed change: {change}"
        assert (row_id in self.by_id) == (op != "insert"), f"{change} does not fit the ids {list(self.by_id)[:50]}"
        if self.ordered and op != "insert":
            self.order.remove(row_id)
        if op == "delete":
            del self.by_id[row_id]
            return
        assert len(change["row"]) == len(self.columns), f"{change} does not fit the columns {self.columns}"
        self.by_id[row_id] = change["row"]
        if self.ordered:
            self.order.insert(self._place_after(change["after"]), row_id)

    def next_push(self):
        """Applies the next whole push, with any reset before it, and returns its changes."""
        raise NotImplementedError("each transport reads its own pushes")

    def wait_for(self, rows):
        """Applies pushes until the copy equals `rows`, and returns their changes."""
        changes = []
        try:
            while not self.equals(rows):
                changes += self.next_push()
        except TimeoutError:
            raise AssertionError(f"the copy stayed at {self.rows[:50]}, expected {rows[:50]}") from None
        return changes

    def _place_after(self, row_id):
        if row_id is None:
            return 0
        if self.order[-1:] == [row_id]:
            return len(self.order)
        assert row_id in self.order, f"`after` names {row_id!r}, which is not in the copy"
        return self.order.index(row_id) + 1


class Watch(Copy):
    """A collection over server-sent events. It reads only when asked, so a test sees each push."""

    def __init__(self, connection):
        super().__init__()
        self.connection = connection
        self.response = connection.getresponse()
        assert self.response.status == 200, f"status {self.response.status}: {self.response.read()!r}"

    def next_event(self):
        """The next event as (name, data), not applied to the copy. None once the server has ended the stream."""
        fields = {}
        while line := self.response.readline().decode():
            if line.strip():
                name, _, value = line.rstrip("\r\n").partition(":")
                fields[name] = value.removeprefix(" ")
            elif "data" in fields:
                self.token = fields.get("id", self.token)
                return fields.get("event"), json.loads(fields["data"])
        return None

    def next_push(self):
        changes = []
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            name, data = self.next_event() or ("end of stream", None)
            assert name in ("reset", "change", "progress"), f"expected a push, got {name}: {data}"
            if name == "reset":
                self.reset(data["columns"], data["ordered"])
                self.seq, changes = None, []
            elif name == "change":
                assert self.seq is None or data["seq"] >= self.seq, f"seq went back from {self.seq} to {data['seq']}"
                self.seq = data["seq"]
                for change in data["changes"]:
                    self.apply(change)
                changes += data["changes"]
                if not data["more"]:
                    return changes
        raise TimeoutError("no push came")

    def wait_for_error(self):
        """Skips to the event that ends the collection, and returns its error object."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline and (event := self.next_event()):
            if event[0] == "error":
                return event[1].get("error", event[1])
        raise AssertionError("the collection gave no error")

    def close(self):
        self.response.close()
        self.connection.close()
