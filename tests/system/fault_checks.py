"""What must hold after a cluster's fault test. Each check takes a History, and yields a line for each violation."""

import bisect
import collections
import dataclasses
import itertools

import cluster
import cluster_log
from fault_workload import ACKNOWLEDGED, BALANCE, NOT_APPLIED, WRONG


@dataclasses.dataclass
class History:
    writes: list  # of Write
    reads: list  # of Read
    entries: list  # of the log
    stored: dict  # for `ledger` and `events`, each row's [rowid, op]
    transfers: list  # the ledger's [payer, payee, amount]
    balances: dict
    counter: int
    replayed: list  # the numbers that `weir sim replay` stored, in order
    replay_count: int  # and how many it said were accepted
    flows: dict  # for each flow, its results and what SQL makes of its input
    copies: list  # for each subscriber, its name, its rows and its query's
    files: dict  # for each node, what cluster.read_file gave
    discarded_files: list  # that a node gave up because they disagreed with the log
    log_losses: int  # how often a node found that NATS had lost the log's end, which excuses those


def fates(history):
    """For each write, one of its attempts, the outcomes of all, and how many rows it left."""
    counts = collections.Counter(op for rows in history.stored.values() for _, op in rows)
    attempts = collections.defaultdict(list)
    for write in history.writes:
        attempts[write.op].append(write)
    return [(tries[-1], {write.outcome for write in tries}, counts[op]) for op, tries in attempts.items()]


def no_acknowledged_write_is_missing(history):
    for write, outcomes, count in fates(history):
        if ACKNOWLEDGED in outcomes and count < write.rows:
            yield f"{count} rows of {write}"


def no_write_is_applied_twice_or_in_part(history):
    for write, _, count in fates(history):
        if count not in (0, write.rows):
            yield f"{count} rows of {write}"


def no_refused_write_is_there(history):
    for write, outcomes, count in fates(history):
        if outcomes == {NOT_APPLIED} and count:
            yield f"{count} rows of {write}"


def each_error_says_whether_the_write_was_applied(history):
    return (str(write) for write in history.writes if write.outcome == WRONG)


def the_totals_follow_from_the_ledger(history):
    expected = dict.fromkeys(history.balances, BALANCE)
    for payer, payee, amount in history.transfers:
        expected[payer] -= amount
        expected[payee] += amount
    if history.balances != expected:
        yield f"the balances are {history.balances}, and not {expected}"
    if history.counter != len(history.stored["ledger"]):
        yield f"the trigger counted {history.counter} of {len(history.stored['ledger'])} rows"


def the_librarys_producer_stored_each_row_once(history):
    if history.replayed != list(range(history.replay_count)):
        yield f"{len(history.replayed)} rows, {len(set(history.replayed))} distinct, of {history.replay_count} accepted"


def each_epoch_has_one_writer(history):
    runs = collections.defaultdict(set)
    for entry in cluster_log.in_force(history.entries):
        runs[entry.epoch].add(entry.run)
    return (f"epoch {epoch} was written by {writers}" for epoch, writers in runs.items() if len(writers) > 1)


def no_old_writer_commits_again(history):
    entries = cluster_log.in_force(history.entries)
    for before, entry in itertools.pairwise(entries):
        if entry.epoch < before.epoch:
            yield f"{entry} follows {before}"
    commits = [entry for entry in entries if entry.kind == cluster_log.COMMIT and entry.flags & cluster_log.LAST_PART]
    for before, entry in itertools.pairwise(commits):
        if entry.seq <= before.seq:
            yield f"{entry} does not go on from {before}"


def a_fresh_read_sees_each_earlier_acknowledged_write(history):
    for table, rows in history.stored.items():
        rowids = {op: rowid for rowid, op in sorted(rows)}
        done = sorted((write.ended, rowids.get(write.op, 0)) for write in history.writes
                      if write.outcome == ACKNOWLEDGED and write.table == table)
        due = [0, *itertools.accumulate((rowid for _, rowid in done), max)]
        for read in history.reads:
            if not read.stale and read.last_rowids[table] < (rowid := due[bisect.bisect(done, (read.began,))]):
                yield f"{read} lacks row {rowid} of {table}"


def no_read_sees_a_transaction_that_is_undone(history):
    ops = dict(history.stored["ledger"])
    return (str(read) for read in history.reads if ops.get(read.last_rowids["ledger"]) != read.last_op)


def all_files_hold_the_same(history):
    yield from cluster.differences(history.files)
    if not history.log_losses:
        yield from (f"{name} disagreed with the log" for name in history.discarded_files)


def describe_difference(name, rows, expected):
    if rows != expected:
        row, wanted = next(pair for pair in itertools.zip_longest(rows, expected) if pair[0] != pair[1])
        yield f"{name} has {len(rows)} rows for {len(expected)}, and {row} in the place of {wanted}"


def each_flow_equals_its_query(history):
    for name, (rows, expected) in history.flows.items():
        yield from describe_difference(name, rows, expected)


def each_subscribers_copy_equals_its_query(history):
    for name, rows, expected in history.copies:
        yield from describe_difference(name, rows, expected)


CHECKS = [no_acknowledged_write_is_missing, no_write_is_applied_twice_or_in_part, no_refused_write_is_there,
          each_error_says_whether_the_write_was_applied, the_totals_follow_from_the_ledger,
          the_librarys_producer_stored_each_row_once, each_epoch_has_one_writer, no_old_writer_commits_again,
          a_fresh_read_sees_each_earlier_acknowledged_write, no_read_sees_a_transaction_that_is_undone,
          all_files_hold_the_same, each_flow_equals_its_query, each_subscribers_copy_equals_its_query]


def violations(history):
    """For each check that fails, its name and its first few lines."""
    found = {check.__name__: list(itertools.islice(check(history), 5)) for check in CHECKS}
    return {name: lines for name, lines in found.items() if lines}
