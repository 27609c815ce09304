"""The console does not mislead when something is wrong, or when there is much to show."""

import signal
import subprocess

from console_case import PAGES, ConsoleCase


class FaultsTest(ConsoleCase):
    def assert_outage_is_shown_and_passes(self, interrupt, resume):
        self.expects_failed_requests = True
        self.fill_node()
        self.visit("groups")
        self.shows("billing")
        interrupt()
        self.shows("This node (broker-a@", "has not answered since 20", within="[role=alert]")
        self.shows("Old figures, from 20", "billing")
        self.photograph(f"failing-{self._testMethodName}")
        resume()
        self.keel("group", "set", "auditors")
        self.shows("auditors")
        self.lacks("Old figures")
        self.lacks("has not answered", within="[role=alert]")

    def test_a_stopped_broker_is_named_and_the_page_recovers(self):
        self.assert_outage_is_shown_and_passes(self.node.kill, self.node.start)

    def test_a_frozen_broker_is_named_and_the_page_recovers(self):
        self.assert_outage_is_shown_and_passes(
            lambda: self.node.process.send_signal(signal.SIGSTOP),
            lambda: self.node.process.send_signal(signal.SIGCONT))

    def test_no_page_claims_to_be_empty_while_the_node_is_down(self):
        self.expects_failed_requests = True
        self.visit("topics")
        self.shows("There are no topics")
        self.node.kill()
        for page in (page for page in PAGES if page not in ("topics", "messages")):
            self.visit(page)
            self.shows("There is no answer yet")
            self.shows("has not answered", within="[role=alert]")
            self.assertEqual(self.browser.texts(".answer:not([data-old])"), [], page)
            self.photograph(f"failing-{page}")

    def test_a_frozen_consumer_still_owns_its_queues(self):
        self.keel("topic", "create", "orders", "--queues", "1")
        self.keel("send", "orders", lines="one\n")
        with subprocess.Popen(self.node.command("consume", "orders", "--group", "billing"),
                              stdout=subprocess.PIPE) as consumer:
            try:
                consumer.stdout.readline()
                [member] = self.node.json("group", "describe", "billing")["members"]
                self.visit("groups?group=billing")
                self.shows(member["client_id"])
                self.lacks("not answering")
                consumer.send_signal(signal.SIGSTOP)
                self.shows(member["client_id"] + "\nnot answering")
            finally:
                consumer.kill()

    def test_a_typed_time_is_what_a_reset_uses_after_its_preview(self):
        self.fill_node()
        self.visit("groups?group=billing")
        self.browser.click("Reset offsets")
        self.browser.fill("time", "2200-01-01T08:00:01")
        self.browser.click("Preview", within="dialog")
        self.shows("2200-01-01 08:00:01 UTC+8", "Skipped\n5", "Repeated\n0",
                   "orders\tbroker-a\t0\t1\t6\t5\t0", within="dialog")
        self.photograph("full-reset")
        self.assertEqual(self.node.json("group", "describe", "billing")["lag"], 5)
        self.submit("Reset", "5 skipped, 0 repeated.")
        self.browser.click("Reset offsets")
        self.browser.click("Preview", within="dialog")
        self.submit("Reset", "0 skipped, 6 repeated.")
        self.shows("Lag\n6")

    def test_a_reset_to_the_end_skips_only_what_its_preview_counted(self):
        self.fill_node()
        self.visit("groups?group=billing")
        self.browser.click("Reset offsets")
        self.browser.click_at("//input[@value='last']")
        self.browser.click("Preview", within="dialog")
        self.shows("Skipped\n5", within="dialog")
        self.node.store("orders", count=7)
        self.submit("Reset", "5 skipped, 0 repeated.")
        self.shows("Lag\n7")

    def test_a_question_counts_all_that_goes(self):
        self.fill_node()
        self.keel("dlq", "redrive", "billing")
        self.node.store("orders", UNIQ_KEY="later", TIMER_DELAY_SEC="7200")
        self.visit("topics?topic=orders")
        self.browser.click("Purge")
        self.shows("redriven messages, at most\n3", within="dialog")
        self.visit("timers")
        self.browser.click("Cancel timer")
        self.shows("Messages\n2", within="dialog")
        self.visit("messages?id=later")
        self.shows("sent more than once")

    def test_following_goes_on_in_a_topic_that_was_made_again(self):
        self.expects_failed_requests = True
        self.keel("topic", "create", "orders")
        self.visit("messages?topic=orders&tab=live")
        self.shows("Waiting for new messages")
        self.keel("topic", "delete", "orders")
        self.shows("does not exist")
        self.browser.click("Pause", within="header")
        self.keel("topic", "create", "orders")
        self.node.store("orders", UNIQ_KEY="first")
        self.browser.click("Resume", within="header")
        self.column(1, ["first"])

    def test_a_search_by_key_forgets_the_id_of_the_one_before(self):
        self.fill_node()
        self.visit("messages?tab=id")
        self.browser.type("id", "id-3")
        self.browser.click("Search")
        self.shows("order-3")
        self.browser.back()
        self.browser.click("By key")
        self.browser.type("key", "order-4")
        self.browser.click("Search")
        self.column(1, ["id-4"])

    def test_all_messages_of_a_common_key_can_be_paged_through(self):
        self.keel("topic", "create", "orders")
        self.node.store("orders", count=200, UNIQ_KEY="id-{}", KEYS="common")
        ids = [f"id-{number}" for number in reversed(range(200))]
        self.visit("messages?key=common")
        for first in (0, 50, 100):
            self.column(1, ids[first:first + 50])
            self.shows("there are more pages")
            self.browser.click("Next")
        self.column(1, ids[150:])
        self.lacks("there are more pages")

    def test_a_delayed_message_is_found_with_its_due_time(self):
        self.fill_node()
        self.visit("messages?key=reminder")
        self.shows("later", "due 20")
        self.browser.click("later")
        self.shows("due 20", "billing\tscheduled")

    def test_selecting_text_pauses_visibly(self):
        self.fill_node()
        self.visit("groups")
        self.shows("billing")
        self.browser.run("getSelection().selectAllChildren(document.querySelector('tbody'))")
        self.shows("Paused while text is selected", within=".status")
        self.keel("group", "set", "auditors")
        self.browser.run("getSelection().removeAllRanges()")
        self.shows("Refreshing", within=".status")
        self.shows("auditors")
