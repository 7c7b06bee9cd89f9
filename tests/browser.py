"""Headless Chromium, driven through its DevTools pipe."""
import json
import os
import select
import shutil
import subprocess

from harness import wait_until


class Browser:
    def __init__(self, start, directory):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
                 "--window-size=1200,700", f"--user-data-dir={directory}/chromium"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self.process = start("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh",
                             shutil.which("chromium"), *flags, "about:blank", ready=None,
                             stderr=subprocess.DEVNULL)
        self.unread, self.events, self.session, self.last_id = b"", [], {}, 0
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Runtime", "Network", "Page":
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 60)[0], "Chromium is silent"
            chunk = os.read(self.process.stdout.fileno(), 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        self.last_id += 1
        self.process.stdin.write(json.dumps(
            {"id": self.last_id, "method": method, "params": params, **self.session}).encode()
            + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            self.events.append(message)
        return message["result"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        wait_until(lambda: self.evaluate("document.URL + document.readyState")
                   == path.as_uri() + "complete")

    def press(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                      **({"text": key} if len(key) == 1 else {}))
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def click(self, x, y):
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]
