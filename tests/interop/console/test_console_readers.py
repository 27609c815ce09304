"""The console suits each reader's rights, keyboard, screen and language, and keeps text as text."""

from browser import ENTER, ESCAPE, TAB
from console_case import PAGES, ConsoleCase

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
WORD = "<img/src=x/onerror=alert(1)><b>"
DETAIL_PAGES = ("topics?topic=orders", "groups?group=billing", "messages?id=id-1",
                "messages?topic=orders", "dead-letters?group=billing")
USERS = """
    [users]
    root = {secret = "root-secret", admin = true}
    shop = {secret = "shop-secret", publish = ["orders"]}
    clerk = {secret = "clerk-secret", subscribe = ["orders"], groups = ["billing"]}
    [topics.salaries]"""


class RightsTest(ConsoleCase):
    def setUp(self):
        super().setUp()
        self.fill_node()
        self.node.kill()
        self.node.start(USERS)

    def tour_as(self, user, addresses):
        """Gives the controls that it meets. tearDown fails if a request was refused."""
        self.browser.sign_in(user, f"{user}-secret")
        controls = set()
        for address in addresses:
            self.visit(address)
            self.settles()
            self.assertNotIn("salaries", self.browser.text("main"))
            self.assertEqual(self.browser.texts(".failure"), [], address)
            controls.update(self.browser.texts("main button"))
            self.photograph(f"{user}-{address.replace('?', '-')}")
        return controls - {"Search"}

    def test_a_publisher_is_offered_only_sending(self):
        self.assertEqual(self.tour_as("shop", PAGES + DETAIL_PAGES), {"Send message"})
        self.assertNotIn("Overview", self.browser.texts("aside nav a"))
        self.visit("topics?topic=orders")
        self.browser.click("Send message")
        self.submit("Send", "Sent", body="paid")

    def test_a_consumer_sees_its_own_topics_groups_and_messages(self):
        self.assertEqual(self.tour_as("clerk", PAGES + DETAIL_PAGES), set())
        self.column(1, ["id-0", "id-1", "id-2"])
        self.visit("groups")
        self.column(1, ["billing"])

    def test_an_administrator_manages_users(self):
        self.browser.sign_in("root", "root-secret")
        self.visit("users")
        self.shows("No user has been added")
        self.browser.click("Add user")
        self.submit("Add", "Added user ann.", user="ann", secret=MARKUP, publish="orders, pay*")
        self.shows("Publish to orders, pay*")
        self.browser.click("Edit")
        self.submit("Save", "Saved ann.", groups="billing")
        self.shows("Publish to orders, pay*", "Use groups billing")
        self.photograph("full-users")
        self.browser.click("Delete")
        self.submit("Delete", "Deleted ann.")
        self.shows("No user has been added")


class ReadersTest(ConsoleCase):
    def test_the_keyboard_alone_creates_a_topic_and_cannot_purge_it_by_accident(self):
        def tab_to(text):
            for _ in range(60):
                if self.browser.evaluate("document.activeElement.innerText") == text:
                    return
                self.browser.press(TAB)
            self.fail(f"Tab does not reach {text}")

        self.visit("overview")
        self.settles()
        for text in ("Topics", "Create topic"):
            tab_to(text)
            self.browser.press(ENTER)
            self.settles()
        self.browser.press("alarms" + ENTER)
        self.shows("Purge")
        for key in (ENTER, ESCAPE):
            tab_to("Purge")
            self.browser.press(ENTER)
            self.shows("for good", within="dialog")
            self.browser.press(key)
            self.lacks("for good", within="dialog")
        self.assertNotIn("Purged", self.browser.text(".notices"))

    def test_no_page_is_wider_than_a_phone(self):
        self.fill_node()
        self.browser.resize(375, 800)
        for address in PAGES + DETAIL_PAGES:
            self.visit(address)
            self.settles()
            self.photograph(f"phone-{address.replace('?', '-')}")
            self.assertLessEqual(self.browser.evaluate("document.body.scrollWidth"), 375, address)
        self.browser.click("Menu", within="aside")
        self.browser.click("Timers", within="aside")
        self.shows("later")

    def test_language_theme_and_zone_are_chosen_and_kept(self):
        self.fill_node()
        self.visit("timers")
        self.shows("UTC+8")
        background = "getComputedStyle(document.body).backgroundColor"
        light = self.browser.evaluate(background)
        for name, value in (("language", "zh"), ("theme", "dark"), ("zone", "utc")):
            self.browser.choose(name, value)
        self.browser.open("about:blank")
        self.visit("timers")
        self.shows("定时消息", "UTC")
        self.lacks("UTC+8")
        self.assertNotEqual(self.browser.evaluate(background), light)
        self.visit("overview")
        self.settles()


class HostileTextTest(ConsoleCase):
    expects_failed_requests = True

    def assert_stays_text(self, *texts, within="body"):
        self.shows(*texts, within=within)
        self.assertEqual(self.browser.texts("img, main b:not([class]), dialog b, .notices b"), [])
        self.assertNotEqual(self.browser.evaluate("document.title"), "1")

    def test_what_clients_send_stays_text(self):
        self.keel("topic", "create", "orders")
        labels = {"TAGS": MARKUP, "KEYS": WORD, MARKUP: MARKUP, "__SHARDINGKEY": MARKUP}
        sent = self.node.store("orders", f"{MARKUP}\u202e\0".encode(), UNIQ_KEY=WORD, **labels)
        self.node.make_dead_letters("billing", sent)
        del labels["__SHARDINGKEY"]
        self.node.store("orders", UNIQ_KEY=MARKUP, TIMER_DELAY_SEC="3600", **labels)
        self.node.store("orders", UNIQ_KEY=MARKUP, TRAN_MSG="true", PGROUP="shop", **labels)
        for address in ("timers", "transactions", "dead-letters?group=billing",
                        "messages?topic=orders"):
            self.browser.open("about:blank")
            self.visit(address)
            self.assert_stays_text(MARKUP, WORD)
        self.browser.click_at("//tbody//a")
        self.assert_stays_text(f"{MARKUP}\\u202e\\x00", f"{MARKUP}\n{MARKUP}")

    def test_what_a_member_calls_itself_stays_text(self):
        self.keel("topic", "create", "orders")
        subscription = {"topic": "orders", "subString": WORD, "expressionType": "TAG"}
        with self.node.joined(MARKUP, "billing", subscription):
            for tab, text in (("members", MARKUP), ("subscriptions", WORD)):
                self.visit(f"groups?group=billing&tab={tab}")
                self.assert_stays_text(text)

    def test_each_value_of_an_address_stays_text(self):
        self.fill_node()
        for address in ("topics?topic=", "groups?group=", "messages?id=", "messages?key=",
                        "messages?topic=", "dead-letters?group=", "timers?topic=",
                        "messages?topic=orders&after=", "messages?topic=orders&queue=0&broker="):
            self.browser.open("about:blank")
            self.visit(address + WORD)
            self.browser.find("//*[@class='failure']")
            self.assert_stays_text(WORD)

    def test_each_field_of_each_form_stays_text(self):
        self.fill_node()
        fill_and_submit = """
            const form = document.querySelector(arguments[0]);
            for (const field of form.querySelectorAll('textarea, input:not([type])'))
              field.value = arguments[1];
            form.requestSubmit();"""
        for address, button in (("topics", "Create topic"), ("groups", "Create group"),
                                ("topics?topic=orders", "Edit"), ("groups?group=billing", "Edit"),
                                ("topics", "Send message"),
                                ("groups?group=billing", "Reset offsets")):
            self.browser.open("about:blank")
            self.visit(address)
            self.browser.click(button)
            self.browser.run(fill_and_submit, "dialog form", MARKUP)
            self.browser.find("//dialog//*[@class='failure']")
            self.assert_stays_text()
