"""Each test spoils a sound history in one way, and names the rules that must object."""

import unittest

from .checker import check
from .history import (Acknowledged, Backup, Decided, Delivered, Event, Failed, Healed, History,
                      Inflicted, Locked, Recalled, Sent, Slot, TopicChanged, TopicChanging)

_FIRST, _SECOND, _THIRD, _FOURTH = (Slot(0, offset) for offset in range(4))


class CheckerTest(unittest.TestCase):
    def setUp(self) -> None:
        events: list[Event] = [
            Sent("a", "x"), Acknowledged("a", "x", _FIRST), Delivered("a", "x", _FIRST, "reader"),
            Inflicted("kill a"), Healed(),
            Sent("b", "y"), Acknowledged("b", "y", _SECOND), Delivered("b", "y", _SECOND, "reader"),
        ]
        logs = {node: {_FIRST: "x", _SECOND: "y"} for node in "abc"}
        self.history = History(["reader"], events, logs)

    def add(self, *events: Event) -> None:
        self.history.events += events

    def store(self, slot: Slot, value: str, nodes: str = "abc") -> None:
        for node in nodes:
            self.history.final_logs[node][slot] = value

    def expect(self, *rules: str) -> None:
        self.assertEqual({violation.rule for violation in check(self.history)}, set(rules))

    def test_a_sound_history_passes(self) -> None:
        self.expect()

    def test_a_failed_send_may_be_kept_or_not(self) -> None:
        self.add(Sent("b", "z"), Failed("b", "z", "code 12"))
        self.expect()
        self.store(_THIRD, "z")
        self.expect()

    def test_an_acknowledged_message_on_no_replica_is_lost(self) -> None:
        self.add(Sent("b", "z"), Acknowledged("b", "z", _THIRD))
        self.expect("lost")

    def test_one_replica_that_lacks_it_is_enough(self) -> None:
        self.add(Sent("b", "z"), Acknowledged("b", "z", _THIRD))
        self.store(_THIRD, "z", nodes="ab")
        self.expect("lost", "forked")

    def test_an_offset_acknowledged_twice_loses_one_message(self) -> None:
        self.add(Sent("a", "z"), Acknowledged("a", "z", _SECOND))
        self.store(_THIRD, "z")
        self.expect("lost")

    def test_a_delayed_message_must_arrive_somewhere(self) -> None:
        self.add(Sent("b", "z"), Acknowledged("b", "z", None))
        self.expect("lost")
        self.store(Slot(1, 0), "z")
        self.expect()

    def test_replicas_must_agree_on_unacknowledged_messages_too(self) -> None:
        self.add(Sent("a", "z"), Sent("b", "w"))
        self.store(_THIRD, "z", nodes="a")
        self.store(_THIRD, "w", nodes="bc")
        self.expect("forked")

    def back_up(self, *values: str) -> None:
        log = {Slot(0, offset): value for offset, value in enumerate(values) if value}
        self.history.backups = [Backup("a", len(self.history.events), log)]

    def test_a_backup_holds_what_was_acknowledged_before_it_began(self) -> None:
        self.back_up("x")
        self.expect("bad backup")
        self.back_up("x", "y")
        self.add(Sent("b", "z"), Acknowledged("b", "z", _THIRD))
        self.store(_THIRD, "z")
        self.expect()

    def test_a_backup_holds_the_transactions_that_were_committed(self) -> None:
        self.add(Sent("b", "z"), Decided("b", "z", commits=True))
        self.store(_THIRD, "z")
        self.back_up("x", "y")
        self.expect("bad backup")

    def test_a_backup_is_a_prefix_of_the_log(self) -> None:
        self.add(Sent("b", "z"), Sent("b", "w"))
        self.store(_THIRD, "z")
        self.store(_FOURTH, "w")
        for values in (("y", "x"), ("x", "y", "w"), ("x", "y", "", "w")):
            self.back_up(*values)
            self.expect("bad backup")

    def test_a_restored_timer_must_come_but_may_get_another_offset(self) -> None:
        self.add(Sent("b", "z"), Sent("b", "w", is_delayed=True), Acknowledged("b", "w", None))
        self.store(_THIRD, "z")
        self.store(_FOURTH, "w")
        self.back_up("x", "y")
        self.expect("bad backup")
        self.back_up("x", "y", "w")
        self.expect()

    def test_a_message_is_stored_once(self) -> None:
        self.store(_THIRD, "x")
        self.expect("malformed")

    def test_a_stored_message_was_sent(self) -> None:
        self.store(_THIRD, "z")
        self.expect("malformed")

    def test_a_log_has_no_gap(self) -> None:
        self.add(Sent("b", "z"))
        self.store(_FOURTH, "z")
        self.expect("malformed")

    def test_a_delivery_that_was_cut_off_or_replaced_was_uncommitted(self) -> None:
        self.add(Sent("a", "z"), Sent("b", "w"), Delivered("a", "z", _THIRD, "reader"))
        self.expect("uncommitted")
        self.store(_THIRD, "w")
        self.expect("uncommitted")

    def test_a_consumer_may_repeat_but_not_skip(self) -> None:
        self.add(Delivered("b", "x", _FIRST, "reader"))
        self.expect()
        self.add(Sent("b", "z"), Sent("b", "w"), Delivered("b", "w", _FOURTH, "reader"))
        self.store(_THIRD, "z")
        self.store(_FOURTH, "w")
        self.expect("skipped")

    def test_a_recalled_message_must_not_arrive(self) -> None:
        self.add(Sent("b", "z"), Recalled("b", "z"))
        self.expect()
        self.store(_THIRD, "z")
        self.expect("unrecalled")

    def test_a_committed_transaction_must_arrive(self) -> None:
        self.add(Sent("b", "z"), Decided("b", "z", commits=True))
        self.expect("undecided")
        self.store(_THIRD, "z")
        self.expect()

    def test_a_rolled_back_transaction_must_not(self) -> None:
        self.add(Sent("b", "z"), Decided("b", "z", commits=False))
        self.expect()
        self.store(_THIRD, "z")
        self.expect("undecided")

    def test_a_lock_has_one_holder(self) -> None:
        self.add(Locked("a", "g", "one"), Locked("b", "g", "one"), Locked("b", "h", "two"))
        self.expect()
        self.add(Locked("b", "g", "two"))
        self.expect("locked twice")

    def test_a_topic_is_as_acknowledged_or_as_asked_since(self) -> None:
        self.add(TopicChanging("t", 1), TopicChanged("a", "t", 1))
        self.history.final_topics = {"a": {"t": 1}, "b": {}}
        self.expect("reverted")
        self.add(TopicChanging("t", 0))
        self.expect()
        self.add(TopicChanged("b", "t", 0))
        self.expect("reverted")

    def test_every_consumer_must_move_on(self) -> None:
        self.history.consumers.append("other")
        self.expect("stalled")

    def test_an_old_message_is_no_progress(self) -> None:
        self.add(Inflicted("kill b"), Healed(), Sent("a", "z"), Acknowledged("a", "z", _THIRD),
                 Delivered("a", "y", _SECOND, "reader"))
        self.store(_THIRD, "z")
        self.expect("stalled")

    def test_sends_must_succeed_again(self) -> None:
        self.add(Inflicted("kill b"), Healed(), Sent("a", "z"),
                 Delivered("a", "z", _THIRD, "reader"))
        self.store(_THIRD, "z")
        self.expect("stalled")

    def test_progress_after_the_next_fault_is_too_late(self) -> None:
        self.history.events.insert(self.history.events.index(Healed()) + 1, Inflicted("kill b"))
        self.expect("stalled")

    def test_nothing_is_proven_without_final_logs(self) -> None:
        self.history.final_logs.clear()
        self.expect("unproven")
