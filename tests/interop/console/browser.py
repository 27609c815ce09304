"""Headless Chromium, through ChromeDriver's WebDriver protocol."""

import base64
import json
import os
import re
import shutil
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(read, patience_s=30):
    """What `read` gives, once that is true."""
    deadline = time.monotonic() + patience_s
    while not (value := read()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


class Browser:
    def __init__(self):
        self.driver = subprocess.Popen(
            ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
        )
        ports = (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout)
        self.base = f"http://127.0.0.1:{next(filter(None, ports))[1]}/session"
        arguments = [
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--window-size=1280,960",
        ]
        if os.geteuid() == 0:
            arguments.append("--no-sandbox")
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": arguments},
            "goog:loggingPrefs": {"browser": "SEVERE"},
            "timeouts": {"implicit": 30_000},
        }
        self.base += "/" + self.call("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def call(self, path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        try:
            with OPENER.open(
                urllib.request.Request(self.base + path, data, method=method)
            ) as reply:
                return json.load(reply)["value"]
        except urllib.error.HTTPError as refusal:
            raise AssertionError(json.load(refusal)["value"]["message"]) from None

    def find(self, xpath):
        found = self.call("/element", {"using": "xpath", "value": xpath})
        return "/element/" + next(iter(found.values()))

    def open(self, url):
        self.call("/url", {"url": url})

    def click(self, text):
        self.call(self.find(f"//*[self::a or self::button][.='{text}']") + "/click", {})

    def type(self, name, text):
        self.call(self.find(f"//input[@name='{name}']") + "/value", {"text": text})

    def confirm(self):
        self.call("/alert/accept", {})

    def evaluate(self, expression):
        return self.call("/execute/sync", {"script": f"return {expression}", "args": []})

    def text(self):
        return self.evaluate("document.querySelector('main').innerText")

    def errors(self):
        return [entry["message"] for entry in self.call("/se/log", {"type": "browser"})]

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("/screenshot")))

    def close(self):
        self.call("", method="DELETE")
        self.driver.terminate()
        self.driver.wait()
        self.driver.stdout.close()
