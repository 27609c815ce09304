"""The console in a real browser, and /metrics in Prometheus. Screenshots go to INTEROP_DIR."""

import json
import os
import re
import socket
import struct
import subprocess
import unittest
from pathlib import Path
from urllib.parse import quote

from browser import OPENER, Browser, eventually

SITE = "http://" + os.environ["INTEROP_HTTP"]
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


def keel(*arguments, lines=""):
    command = [os.environ["KEEL_BIN"], *arguments, "-n", os.environ["INTEROP_NAMESERVER"]]
    return subprocess.run(
        command, input=lines, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def request(code, **fields):
    """One Remoting request, for what no command does."""
    header = json.dumps({"code": code, "opaque": 1, "extFields": fields}).encode()
    host, port = os.environ["INTEROP_REMOTING"].split(":")
    with socket.create_connection((host, port)) as connection, connection.makefile("rb") as replies:
        connection.sendall(struct.pack(">II", len(header) + 4, len(header)) + header)
        _, header_size = struct.unpack(">II", replies.read(8))
        reply = json.loads(replies.read(header_size))
    assert reply["code"] == 0, reply
    return reply["extFields"]


class ConsoleTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.browser.open(SITE)

    def tearDown(self):
        self.browser.screenshot(f"{os.environ['INTEROP_DIR']}/{self._testMethodName}.png")
        self.assertEqual(self.browser.errors(), [])

    def shows(self, *texts):
        try:
            eventually(lambda: all(text in self.browser.text() for text in texts))
        except AssertionError:
            self.fail(f"{texts} is not in: {self.browser.text()}")

    def test_a_message_is_found_and_its_markup_stays_text(self):
        keel("send", "pages", "--key", "page-1", "--tag", "<i>tag</i>", lines=MARKUP)
        keel("consume", "pages", "--group", "editors", "--until-end")
        self.browser.click("Messages")
        self.browser.type("topic", "pages")
        self.browser.type("key", "page-1")
        self.browser.click("Search")
        self.shows("<i>tag</i>", MARKUP)
        self.browser.click(
            json.loads(keel("message", "find", "--key", "page-1", "--json"))[0]["id"]
        )
        self.shows("<i>tag</i>", MARKUP, "editors", "consumed")
        self.assertIsNone(self.browser.evaluate("document.querySelector('main :is(img, b, i)')"))

    def test_an_offset_is_reset(self):
        keel("send", "orders", lines="one\ntwo\n")
        keel("consume", "orders", "--group", "billing", "--until-end")
        self.browser.open(f"{SITE}/#groups?group=billing")
        self.browser.click("Reset offsets")
        self.browser.confirm()
        self.shows("From", "Lag\n2")
        again = keel("consume", "orders", "--group", "billing", "--until-end")
        self.assertCountEqual(again.split(), ["one", "two"])

    def test_a_dead_letter_is_redriven(self):
        keel("topic", "create", "parcels", "--queues", "1")
        receipt = request(
            10, topic="parcels", queueId="0", bornTimestamp="0", properties="TAGS\1lost\2"
        )
        request(36, group="shipping", offset=str(int(receipt["msgId"][16:], 16)), delayLevel="-1")
        self.browser.open(f"{SITE}/#dead-letters?group=shipping")
        self.shows("parcels", "lost")
        self.browser.click("Redrive")
        self.browser.confirm()
        self.shows("Redrove 1.", "None.")
        eventually(
            lambda: '"tag":"lost"' in keel("consume", "%RETRY%shipping", "--until-end", "--json")
        )

    def test_the_charts_follow_the_traffic_in_both_themes(self):
        self.shows("broker-a", "master")
        keel("send", "clicks", lines="click\n" * 5000)
        points = "document.querySelector('polyline')?.points ?? []"
        top = f"Math.min(...[...{points}].map((p) => p.y), 999)"
        eventually(lambda: self.browser.evaluate(top) < 120)
        background = "getComputedStyle(document.body).backgroundColor"
        light = self.browser.evaluate(background)
        self.browser.click("Light / dark")
        self.assertNotEqual(self.browser.evaluate(background), light)

    def test_the_other_pages_show_the_cluster(self):
        keel("topic", "create", "wide", "--queues", "3")
        self.browser.click("Topics")
        self.browser.click("wide")
        self.shows("Queues\n3", "read_write")
        self.browser.click("Plugins")
        self.shows("transport.http", "flush_interval", '"500ms"')
        request(17, topic="wide", readQueueNums="1", writeQueueNums="3", perm="6")
        self.browser.click("Doctor")
        self.shows("unreadable queues", "keel topic update wide")

    def test_promtool_finds_no_fault_in_the_metrics(self):
        keel("send", "counted", lines="one\n")
        keel("consume", "counted", "--group", "counters", "--until-end")
        with OPENER.open(f"{SITE}/metrics") as reply:
            metrics = reply.read()
        self.assertIn(b"rocketmq_consumer_lag_messages{", metrics)
        checked = subprocess.run(
            ["promtool", "check", "metrics"], input=metrics, capture_output=True
        )
        # RocketMQ's dashboards need names with milliseconds, where promtool wants seconds.
        faults = [line for line in checked.stderr.decode().splitlines()
                  if not re.match(r'rocketmq_\w+ use base unit "seconds"', line)]
        self.assertEqual(faults, [])

    def test_prometheus_answers_the_queries_of_rocketmqs_dashboard(self):
        keel("send", "scraped", lines="one\ntwo\n")
        folder = Path(os.environ["INTEROP_DIR"])
        target = {"job_name": "keel", "scrape_interval": "1s",
                  "static_configs": [{"targets": [os.environ["INTEROP_HTTP"]]}]}
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [target]}))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = "127.0.0.1:%d" % probe.getsockname()[1]
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=samples",
                 f"--web.listen-address={address}"]
        server = subprocess.Popen(["prometheus", *flags], cwd=folder, stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)

        def values(query):
            try:
                with OPENER.open(f"http://{address}/api/v1/query?query={quote(query)}") as reply:
                    return [float(one["value"][1]) for one in json.load(reply)["data"]["result"]]
            except OSError:
                return []

        eventually(lambda: values('sum(rocketmq_messages_in_total{topic="scraped"})') == [2])
        self.assertEqual(
            values('histogram_quantile(1, rocketmq_message_size_bucket{topic="scraped"})'), [1024])
        [latency] = values("histogram_quantile(0.5, sum by (le) "
                           "(rocketmq_rpc_latency_milliseconds_bucket))")
        self.assertGreater(latency, 0)
