"""Each check of the cluster's fault test fails on a history that was doctored for it."""

import unittest

import cluster_log
import fault_checks
from cluster_log import COMMIT, EPOCH, LAST_PART
from fault_workload import ACKNOWLEDGED, BALANCE, NOT_APPLIED, UNKNOWN, WRONG, Read, Write


def write(op, outcome, table="ledger", rows=1):
    return Write(op, "any", table, rows, "n1", 1, 2, outcome, "")


def read(ledger, op, events=2, began=3, stale=False):
    return Read("n2", began, began + 1, stale, {"ledger": ledger, "events": events}, op)


def entry(at, kind, epoch, run, seq, flags=LAST_PART, part=0, meant_for=None):
    position = meant_for or at
    return cluster_log.decode(at, cluster_log.HEADER.pack(b"WEIR", 1, kind, flags, 100 + at, b"0" * 32, position,
                                                          99 + position, 0, 0, epoch, 0, run, 0, seq, part, 1000))


def sound_history():
    """With all that is allowed: doubt either way, stale and early reads, a commit cut off, and a stray entry."""
    return fault_checks.History(
        writes=[write("a", ACKNOWLEDGED), write("b", UNKNOWN), write("c", UNKNOWN, rows=3), write("d", NOT_APPLIED),
                write("e", NOT_APPLIED, "events", 2), write("e", ACKNOWLEDGED, "events", 2)],
        reads=[read(1, "a"), read(0, None, stale=True), read(0, None, began=1.5)],
        entries=[entry(1, EPOCH, 1, 7, 0), entry(2, COMMIT, 1, 7, 1), entry(3, COMMIT, 1, 7, 2, flags=0),
                 entry(4, EPOCH, 2, 8, 1), entry(5, COMMIT, 1, 7, 2, part=1, meant_for=4), entry(6, COMMIT, 2, 8, 2)],
        stored={"ledger": [[1, "a"], [2, "b"]], "events": [[1, "e"], [2, "e"]]},
        transfers=[[1, 2, 5]], balances={1: BALANCE - 5, 2: BALANCE + 5}, counter=2, replayed=[0, 1], replay_count=2,
        flows={"summing": ([[1, 2]], [[1, 2]])}, copies=[("one", [[1], [2]], [[1], [2]])],
        files={"n1": {"t": {"(1, 1)"}}, "n2": {"t": {"(1, 1)"}}}, discarded_files=[], log_losses=0)


DOCTORED = {
    "no_acknowledged_write_is_missing": [lambda h: h.writes.append(write("lost", ACKNOWLEDGED))],
    "no_write_is_applied_twice_or_in_part": [lambda h: h.stored["events"].append([3, "b"]),
                                             lambda h: h.stored["events"].append([3, "c"])],
    "no_refused_write_is_there": [lambda h: h.stored["events"].append([3, "d"])],
    "each_error_says_whether_the_write_was_applied": [lambda h: h.writes.append(write("f", WRONG))],
    "the_totals_follow_from_the_ledger": [lambda h: h.transfers.append([1, 2, 5]), lambda h: setattr(h, "counter", 3)],
    "the_librarys_producer_stored_each_row_once": [lambda h: h.replayed.append(1), lambda h: h.replayed.pop()],
    "each_epoch_has_one_writer": [lambda h: h.entries.append(entry(7, COMMIT, 2, 7, 3))],
    "no_old_writer_commits_again": [lambda h: h.entries.append(entry(7, COMMIT, 1, 7, 3)),
                                    lambda h: h.entries.append(entry(7, COMMIT, 2, 8, 2))],
    "a_fresh_read_sees_each_earlier_acknowledged_write": [lambda h: h.reads.append(read(0, None)),
                                                          lambda h: h.reads.append(read(1, "a", events=1))],
    "no_read_sees_a_transaction_that_is_undone": [lambda h: h.reads.append(read(2, "c"))],
    "all_files_hold_the_same": [lambda h: h.files["n2"].update(t={"(1, 1.0)"}), lambda h: h.files["n2"].update(u=set()),
                                lambda h: h.discarded_files.append("n1.db.diverged-1")],
    "each_flow_equals_its_query": [lambda h: h.flows["summing"][0].append([1, 2])],
    "each_subscribers_copy_equals_its_query": [lambda h: h.copies[0][1].reverse()],
}


class Checks(unittest.TestCase):
    def test_a_sound_history_passes(self):
        self.assertEqual(fault_checks.violations(sound_history()), {})

    def test_each_check_can_fail(self):
        for check in fault_checks.CHECKS:
            for index, doctor in enumerate(DOCTORED[check.__name__]):
                with self.subTest(check.__name__, case=index):
                    doctor(history := sound_history())
                    self.assertEqual(list(fault_checks.violations(history)), [check.__name__])

    def test_a_commit_that_was_cut_off_is_found(self):
        entries = sound_history().entries
        self.assertEqual(cluster_log.unfinished_commits(entries), [entries[2]])
        self.assertEqual(cluster_log.unfinished_commits([*entries[:3], entry(4, COMMIT, 1, 7, 2, part=1)]), [])
