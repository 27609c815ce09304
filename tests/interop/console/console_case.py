"""What the console's tests share. Each has a node of its own. Screenshots go to INTEROP_DIR."""

import os
import unittest
from pathlib import Path

from browser import Browser, eventually
from node import Node

FOLDER = Path(os.environ["INTEROP_DIR"])
PAGES = ("overview", "topics", "groups", "messages", "dead-letters", "timers", "transactions",
         "cluster", "doctor", "plugins")


class BrowserCase(unittest.TestCase):
    """A test fails if the browser logs an error, such as a refused request."""

    site = None
    expects_failed_requests = False

    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)
        cls.browser.devtools("Emulation.setTimezoneOverride", timezoneId="Asia/Shanghai")

    def tearDown(self):
        self.photograph(self._testMethodName)
        self.browser.open("about:blank")
        errors = self.browser.errors()
        if self.expects_failed_requests:
            errors = [error for error in errors if "Failed to load resource" not in error]
        self.assertEqual(errors, [])

    def photograph(self, name):
        self.browser.screenshot(FOLDER / f"{name}.png")

    def visit(self, address):
        self.browser.open(f"{self.site}/#{address}")

    def wait_for(self, read, is_right):
        try:
            eventually(lambda: is_right(read()), patience_s=20)
        except AssertionError:
            self.fail(f"the page still has: {read()}")

    def shows(self, *texts, within="main"):
        self.wait_for(lambda: self.browser.text(within),
                      lambda shown: all(text in shown for text in texts))

    def lacks(self, text, within="main"):
        self.wait_for(lambda: self.browser.text(within), lambda shown: text not in shown)

    def column(self, number, expected):
        cells = f"main tbody td:nth-child({number})"
        self.wait_for(lambda: [text.split("\n")[0] for text in self.browser.texts(cells)],
                      lambda found: found == expected)

    def settles(self):
        self.browser.find("//main//h1")
        self.wait_for(lambda: self.browser.texts("[aria-busy]"), lambda busy: not busy)

    def submit(self, action, notice, **fields):
        """Fills in the open dialog, submits it, and waits for the notice of what it did."""
        for name, text in fields.items():
            self.browser.type(name, text, within="dialog")
        self.browser.click(action, within="dialog")
        self.shows(notice, within=".notices")


class ConsoleCase(BrowserCase):
    def setUp(self):
        self.browser.resize(1280, 900)
        self.node = Node(FOLDER / self._testMethodName)
        self.node.start()
        self.addCleanup(self.node.kill)
        self.site = self.node.site
        self.keel = self.node.keel

    def fill_node(self):
        """Gives each page something to show."""
        self.keel("topic", "create", "orders", "--queues", "2")
        self.node.store("orders", b"early", UNIQ_KEY="early")
        self.keel("consume", "orders", "--group", "billing", "--until-end")
        orders = self.node.store("orders", b'{"total": 12}', 5, UNIQ_KEY="id-{}", KEYS="order-{}",
                                 TAGS="paid", rank="{}")
        for order in orders[:3]:  # A batch's dead letters are stored in any order.
            self.node.make_dead_letters("billing", [order])
        self.node.store("orders", UNIQ_KEY="later", KEYS="reminder", TIMER_DELAY_SEC="3600")
        self.node.store("orders", count=2, UNIQ_KEY="open-{}", TRAN_MSG="true", PGROUP="shop")
