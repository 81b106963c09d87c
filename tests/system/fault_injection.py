"""The faults of the cluster's fault test. Each is a context: it strikes on entry and is mended on exit."""

import contextlib
import time

import fault_workload

LEADER_SHARE = 0.7  # of the faults that strike the writer, or the NATS server that leads the log
CUT_AFTER_BYTES = 1_600_000  # more than one message of a large commit, and less than all of them
RECOVERY_S = 90


class Faults:
    """`record` has a line for each thing that was done, with its time."""

    def __init__(self, nodes, workload, log):
        self.nodes, self.workload, self.log = nodes, workload, log
        self.record = []
        self.on_nodes = [self.kill_node, self.pause_node, self.cut_node]
        self.on_nats = [self.kill_nats, self.pause_nats, self.cut_nats]
        self.kinds = [*self.on_nodes, *self.on_nats, self.empty_node, self.outrun_node, self.cut_large_commit,
                      self.two_at_once]

    def run(self, random, count):
        """Deals from shuffled decks of all kinds, so that a short run meets each."""
        decks = [kind for _ in range(0, count, len(self.kinds)) for kind in random.sample(self.kinds, len(self.kinds))]
        for number, kind in enumerate(decks[:count], 1):
            own = type(random)(random.random())  # so that one fault's timing does not change the next one's choices
            self.note(f"fault {number}: {kind.__name__}")
            with kind(own):
                self.last(own, may_stop_writes=kind == self.two_at_once)
            self.note("mended")
            self.recover(wholly=own.random() < 0.5)
        self.recover(wholly=True)

    def note(self, text):
        self.record.append((self.workload.now(), text))

    def last(self, random, may_stop_writes):
        """Often for about the time of a take-over, where the races are, and sometimes until writes work again."""
        time.sleep(random.uniform(0.1, 2))
        if random.random() < 0.4 and not may_stop_writes:
            self.await_write()

    def await_write(self):
        since, writes, start = self.workload.now(), self.workload.writes, len(self.workload.writes)
        self.nodes.wait_until(lambda: any(write.began > since and write.outcome == fault_workload.ACKNOWLEDGED
                                          for write in writes[start:]), "a write to work", RECOVERY_S)

    def recover(self, wholly):
        for member in [*self.nodes, *self.nodes.nats]:
            assert member.running, f"{member.name} has ended by itself:\n{member.log.read_text()[-3000:]}"
        self.await_write()
        if wholly:
            self.nodes.wait_until_agreed(RECOVERY_S)

    def pick(self, random, members, leader):
        wants_leader, index = random.random() < LEADER_SHARE, random.randrange(6)
        running = [member for member in members if member.running]
        victim = leader if wants_leader and leader else running[index % len(running)]
        self.note(f"strike {victim.name}{', which leads' if victim is leader else ''}")
        return victim

    def pick_node(self, random):
        return self.pick(random, self.nodes, self.nodes.find_writer())

    def pick_nats(self, random):
        return self.pick(random, self.nodes.nats, self.nodes.nats.leader())

    @contextlib.contextmanager
    def killed(self, victim):
        victim.kill()
        yield
        victim.start()

    @contextlib.contextmanager
    def paused(self, victim):
        victim.pause()
        yield
        victim.resume()

    @contextlib.contextmanager
    def severed(self, random, relays):
        """A hold delivers what was sent, late: the worst case for fencing."""
        sever = random.choice([relays.cut, relays.hold])
        self.note(sever.__name__)
        sever()
        yield
        relays.mend()

    def kill_node(self, random):
        return self.killed(self.pick_node(random))

    def pause_node(self, random):
        return self.paused(self.pick_node(random))

    def cut_node(self, random):
        return self.severed(random, self.pick_node(random).link)

    def kill_nats(self, random):
        return self.killed(self.pick_nats(random))

    def pause_nats(self, random):
        return self.paused(self.pick_nats(random))

    def cut_nats(self, random):
        """From the other servers. The nodes that use it still reach it."""
        return self.severed(random, self.pick_nats(random).routes)

    @contextlib.contextmanager
    def two_at_once(self, random):
        first, second = random.choices([*self.on_nodes, *self.on_nats], k=2)
        with first(random), second(random):
            yield

    @contextlib.contextmanager
    def empty_node(self, random):
        """It loses its disk. The others are up to date first, since the log alone no longer has everything."""
        self.nodes.wait_until_agreed(RECOVERY_S)
        with self.killed(node := self.pick_node(random)):
            node.erase()
            yield

    @contextlib.contextmanager
    def outrun_node(self, random):
        """It is away until the log is trimmed past its place."""
        self.nodes.wait_until_agreed(RECOVERY_S)
        with random.choice([self.killed, self.paused])(self.pick_node(random)):
            self.log.wait_for_end()
            end = self.log.next

            def write_on():
                self.workload.write_large(random, self.nodes.writer())
                self.log.wait_for_end()
                return self.log.first > end
            self.nodes.wait_until(write_on, "the log to be trimmed", RECOVERY_S)
            yield

    @contextlib.contextmanager
    def cut_large_commit(self, random):
        """The writer loses NATS between the messages of one commit, until another node has taken over."""
        def cut():
            writer = self.nodes.wait_until_agreed(RECOVERY_S)
            writer.link.cut_after(CUT_AFTER_BYTES)
            outcome = self.workload.write_large(random, writer)
            self.note(f"strike {writer.name} in a large commit, which is {outcome}")
            return writer if writer.link[0].refusing else writer.link.mend()
        writer = self.nodes.wait_until(cut, "a large commit to be cut off", RECOVERY_S)
        self.nodes.wait_until(lambda: self.nodes.find_writer(other_than=writer), "another writer", RECOVERY_S)
        yield
        writer.link.mend()
