"""The main use of each of the console's pages, in a real browser."""

import json

from browser import OPENER, eventually
from console_case import FOLDER, PAGES, BrowserCase, ConsoleCase
from monitored_cluster import MonitoredCluster


class PagesTest(ConsoleCase):
    def test_each_page_appears_empty_and_full(self):
        def tour(state, addresses):
            for number, address in enumerate(addresses):
                self.visit(address)
                self.settles()
                self.assertEqual(self.browser.texts(".failure"), [], address)
                self.photograph(f"{state}-{number:02}-{address.split('?')[0]}")

        tour("empty", PAGES)
        self.fill_node()
        tour("full", (*PAGES, "topics?topic=orders", "groups?group=billing", "messages?id=id-1",
                      "messages?topic=orders", "dead-letters?group=billing",
                      "groups?group=billing&tab=retention"))

    def test_the_overview_names_problems_and_the_groups_furthest_behind(self):
        self.fill_node()
        self.visit("overview")
        self.shows("No problems found", "billing", "broker-a", "master")
        self.node.requests(
            [{"topic": "wide", "readQueueNums": "1", "writeQueueNums": "3", "perm": "6"}], 17)
        self.shows("1 problem", "unreadable queues", "keel topic update wide")
        self.browser.click("Doctor", within="aside")
        self.shows("Evidence", "unreadable queues")

    def test_charts_have_the_traffic_from_before_they_were_opened(self):
        self.fill_node()
        points = "Object.values(Chart.instances).map((chart) => chart.data.datasets[0].data)"
        for address in ("overview", "topics?topic=orders", "groups?group=billing"):
            self.browser.open("about:blank")
            self.visit(address)
            eventually(lambda: len(self.browser.evaluate(points)) == 2)
            rates, lags = self.browser.evaluate(points)
            self.assertEqual(len(rates), 60)
            self.assertGreater(max(point["y"] or 0 for point in rates), 0)
            self.assertEqual(lags[-1]["y"], 5)

    def test_a_list_is_filtered_sorted_and_paged_and_back_undoes_each(self):
        self.node.requests([{"topic": f"log-{number:02}", "perm": "6", "writeQueueNums": "1",
                             "readQueueNums": str(60 - number)} for number in range(60)], 17)
        names = [f"log-{number:02}" for number in range(60)]
        self.visit("topics")
        self.browser.click("Next")
        self.column(1, names[50:])
        self.browser.type("filter", "LOG-1")
        self.column(1, names[10:20])
        self.browser.click("Topic")
        self.column(1, names[19:9:-1])
        shared = self.browser.evaluate("location.href")
        self.browser.back()
        self.column(1, names[10:20])
        self.browser.back()
        self.column(1, names[50:])
        self.browser.open("about:blank")
        self.browser.open(shared)
        self.column(1, names[19:9:-1])

    def test_a_topic_is_created_changed_sent_to_purged_and_deleted(self):
        self.expects_failed_requests = True
        self.visit("topics")
        self.browser.click("Create topic")
        self.submit("Create", "Created topic alarms.", topic="alarms", queues="3")
        self.shows("Queues\n3")
        self.browser.click("Send message")
        self.submit("Send", "Sent", body="fire", properties="floor=3")
        self.assertEqual(self.node.json("consume", "alarms", "--until-end")["properties"],
                         {"floor": "3"})
        self.browser.click("Edit")
        self.browser.type("retention", "1h", within="dialog")
        self.browser.click("Save", within="dialog")
        self.submit("Go on anyway", "Saved alarms.")
        self.browser.click("Settings")
        self.shows("1h")
        self.browser.click("Purge")
        self.shows("Messages\n1", within="dialog")
        self.submit("Purge", "Purged. Messages: 1,")
        self.browser.click("Delete")
        self.submit("Delete", "Deleted alarms.")
        self.assertEqual(self.node.json("topic", "list"), [])

    def test_a_group_is_created_changed_and_deleted(self):
        self.expects_failed_requests = True
        self.visit("groups")
        self.browser.click("Create group")
        self.submit("Create", "Created group billing.", group="billing")
        self.fill_node()
        self.browser.click("Edit")
        self.submit("Save", "Saved billing.", max_retries="3")
        self.browser.click("Settings")
        self.shows("Most retries\n3")
        self.browser.click("Delete")
        self.shows("Dead letters\n3", within="dialog")
        self.browser.click("Delete", within="dialog")
        self.submit("Go on anyway", "Deleted billing.")
        self.assertEqual(self.node.json("group", "list"), [])

    def test_a_message_shows_its_body_in_three_forms_and_its_story(self):
        self.fill_node()
        self.visit("messages?id=id-1")
        self.shows('{\n  "total": 12\n}', "billing\tdead", "UTC+8")
        self.browser.click("Text")
        self.shows('{"total": 12}')
        self.browser.click("Hex")
        self.shows("00000000  7b 22 74 6f")
        with OPENER.open(self.browser.evaluate("document.querySelector('[download]').href")) as got:
            self.assertEqual(got.read(), b'{"total": 12}')
        self.browser.click("Copies")
        self.column(1, ["orders", "%DLQ%billing"])

    def test_a_topic_is_browsed_from_an_offset_or_a_time_and_with_filters(self):
        self.fill_node()
        self.visit("messages?topic=orders")
        self.column(1, ["id-4", "id-3", "id-2", "id-1", "id-0", "early"])
        self.browser.choose("start", "offset")
        self.browser.type("offset", "4")
        self.browser.click("Search")
        self.column(1, ["id-3", "id-4"])
        self.browser.choose("start", "time")
        self.browser.fill("time", "2020-01-01T08:00:01")
        self.browser.choose("filter_type", "sql92")
        self.browser.type("filter", "rank BETWEEN 1 AND 2")
        self.browser.click("Search")
        self.column(1, ["id-1", "id-2"])
        self.assertIn("from=1577836801000", self.browser.evaluate("location.hash"))

    def test_a_topic_is_followed_live(self):
        self.fill_node()
        self.visit("messages?topic=orders&tab=live&filter=new")
        self.shows("Waiting for new messages")
        self.node.store("orders", UNIQ_KEY="other", TAGS="old")
        self.node.store("orders", count=2, UNIQ_KEY="new-{}", TAGS="new")
        self.column(1, ["new-1", "new-0"])

    def test_chosen_dead_letters_are_redriven_or_discarded(self):
        self.fill_node()
        self.visit("dead-letters")
        self.browser.click("billing")
        self.browser.click_at("//input[@aria-label='Choose id-1']")
        self.browser.click("Redrive chosen")
        self.submit("Redrive", "Redrove 1.")
        self.column(2, ["id-0", "id-2"])
        self.browser.click_at("//input[@aria-label='Choose id-2']")
        self.browser.click("Discard chosen")
        self.shows("Chosen dead letters\n1", within="dialog")
        self.submit("Discard", "Discarded 1.")
        self.column(2, ["id-0"])
        self.assertEqual(self.node.json("consume", "%RETRY%billing", "--until-end")["id"], "id-1")

    def test_timers_are_cancelled_and_transactions_decided(self):
        self.fill_node()
        self.visit("timers")
        self.browser.click("Cancel timer")
        self.submit("Cancel timer", "Cancelled the timer.")
        self.shows("No message waits")
        self.browser.click("Transactions", within="aside")
        self.browser.click("Roll back")
        self.submit("Roll back", "Rolled back")
        self.column(1, ["open-1"])
        self.browser.click("Commit")
        self.submit("Commit", "Committed")
        delivered = self.keel("consume", "orders", "--until-end", "--json")
        self.assertEqual(["open-0" in delivered, "open-1" in delivered], [False, True])

    def test_lite_topics_and_plugins_are_shown(self):
        self.keel("topic", "create", "chats", "--message-type", "lite")
        self.node.store("chats", count=3, **{"__LITE_TOPIC": "room-{}"})
        self.visit("topics?topic=chats")
        self.column(1, ["room-0", "room-1", "room-2"])
        self.visit("plugins?filter=commitlog")
        self.browser.click_at("//summary")
        self.shows("storage.commitlog", "running", "Time spent", "flush_interval", '"500ms"')


class ClusterPageTest(BrowserCase):
    expects_failed_requests = True

    def test_leadership_is_transferred_and_a_lost_replica_is_named(self):
        cluster = MonitoredCluster(FOLDER / "console-cluster")
        self.addCleanup(cluster.close)
        cluster.start()
        self.site = f"http://{cluster.address['ns']}"

        def master():
            status = cluster.keel("cluster", "status", "--json", check=False)
            rows = json.loads(status.stdout) if status.returncode == 0 else []
            masters = [row for row in rows if row["role"] == "master"]
            return len(rows) == 4 and masters[0]["replica"]

        former = eventually(master)
        self.visit("cluster")
        self.browser.click("Make master")
        self.submit("Transfer leadership", "is now the master of broker-a.")
        eventually(lambda: master() not in (False, former))
        self.browser.click("Archive")
        self.shows("Objects", "archive")
        self.photograph("full-archive")

        cluster.kill(f"a{former}")
        self.browser.click("Overview", within="aside")
        self.shows(f"Replica {former} of broker-a has not answered since", within="[role=alert]")
        self.shows("missing replica")
