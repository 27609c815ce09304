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

TAB, ENTER, ESCAPE = "\ue004", "\ue007", "\ue00c"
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
            "timeouts": {"implicit": 20_000},
        }
        self.base += "/" + self.call("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
        self.devtools("Network.enable")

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

    def devtools(self, command, **parameters):
        return self.call("/goog/cdp/execute", {"cmd": command, "params": parameters})

    def open(self, url):
        self.call("/url", {"url": url})

    def back(self):
        self.call("/back", {})

    def click_at(self, xpath):
        self.call(self.find(xpath) + "/click", {})

    def click(self, text, within="main"):
        self.click_at(f"//{within}//*[self::a or self::button][.='{text}'][not(@disabled)]")

    def type(self, name, text, within="main"):
        field = self.find(f"//{within}//*[@name='{name}']")
        self.call(field + "/clear", {})
        self.call(field + "/value", {"text": text})

    def fill(self, name, text):
        """For what a keyboard cannot type, or types differently in each locale."""
        self.find(f"//*[@name='{name}']")
        self.run(
            "const field = [...document.getElementsByName(arguments[0])].at(-1);"
            "field.value = arguments[1];"
            "field.dispatchEvent(new Event('input', {bubbles: true}));", name, text)

    def choose(self, name, value):
        self.click_at(f"//select[@name='{name}']/option[@value='{value}']")

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", {"actions": [{"type": "key", "id": "keys", "actions": strokes}]})

    def run(self, script, *arguments):
        return self.call("/execute/sync", {"script": script, "args": arguments})

    def evaluate(self, expression):
        return self.run(f"return {expression}")

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map((one) => one.innerText)",
            selector)

    def resize(self, width, height):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height,
                      deviceScaleFactor=1, mobile=False)

    def sign_in(self, user, secret):
        credentials = base64.b64encode(f"{user}:{secret}".encode()).decode()
        self.devtools("Network.setExtraHTTPHeaders",
                      headers={"Authorization": f"Basic {credentials}"})

    def errors(self):
        return [entry["message"] for entry in self.call("/se/log", {"type": "browser"})]

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("/screenshot")))

    def close(self):
        self.call("", method="DELETE")
        self.driver.terminate()
        self.driver.wait()
        self.driver.stdout.close()
