"""Times the console's pages on a node with much in it. `./dev console-bench` runs this."""

import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from browser import Browser
from node import Node

NAMES = 10_000
DEAD_LETTERS = 100_000
ROUNDS = 5
ADDRESSES = (
    "overview", "topics", "topics?sort=-messages&page=200", "topics?filter=99", "groups",
    "groups?sort=-lag_seconds", "topics?topic=topic-7", "groups?group=group-7", "dead-letters",
    "dead-letters?group=group-0", "dead-letters?group=group-0&order=newest",
    "dead-letters?group=group-0&filter=rare", "messages?key=common", "messages?id=id-77777",
    "doctor")


def fill(node):
    """Each group is one message behind on a topic of its own. The first has the dead letters."""
    numbers = range(NAMES)
    node.requests([{"topic": f"topic-{number}", "readQueueNums": "4", "writeQueueNums": "4",
                    "perm": "6"} for number in numbers], 17)
    for number in numbers:
        node.requests([{}], 200, json.dumps({"groupName": f"group-{number}"}).encode())
    queues = [{"topic": f"topic-{number}", "queueId": "0"} for number in numbers]
    node.requests([{**queue, "bornTimestamp": "0"} for queue in queues], 10, b"x" * 1024)
    node.requests([{**queue, "consumerGroup": f"group-{number}", "commitOffset": "0"}
                   for number, queue in enumerate(queues)], 15)
    failed = node.store("topic-0", b"x" * 1024, DEAD_LETTERS, UNIQ_KEY="id-{}", KEYS="common")
    node.make_dead_letters("group-0", failed)


def seconds_to_show(browser, url):
    """From an empty tab until no part of the page is waiting for its answer."""
    browser.open("about:blank")
    start = time.monotonic()
    browser.open(url)
    while not browser.evaluate(
            "document.querySelector('h1') && !document.querySelector('[aria-busy]')"):
        time.sleep(0.01)
    seconds = time.monotonic() - start
    assert not browser.texts(".failure, .banner"), browser.text("body")
    return seconds


def main():
    with ExitStack() as stack:
        node = Node(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "node")
        node.start()
        stack.callback(node.kill)
        fill(node)
        browser = Browser()
        stack.callback(browser.close)
        print(f"{'page':45}median  slowest, of {ROUNDS}")
        for address in ADDRESSES:
            times = [seconds_to_show(browser, f"{node.site}/#{address}") for _ in range(ROUNDS)]
            print(f"{address:45}{statistics.median(times):.2f} s  {max(times):.2f} s", flush=True)


if __name__ == "__main__":
    main()
