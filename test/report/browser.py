"""Drives a headless Chromium through its DevTools pipe. It opens no port."""

import base64
import json
import os
import select
import subprocess
import tempfile
from pathlib import Path

PATIENCE_SECONDS = 60
# Chromium reads commands from descriptor 3 and answers on 4. Its sandbox refuses root, which a container often is.
LAUNCH = 'exec chromium-headless-shell --remote-debugging-pipe --disable-gpu --hide-scrollbars "$@" 3<&0 4>&1 >&- <&-'


class Browser:
    def __init__(self, *more_flags):
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = [f"--user-data-dir={self._profile.name}"] + (["--no-sandbox"] if os.geteuid() == 0 else [])
        flags += more_flags
        self._log = Path(self._profile.name, "stderr")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", LAUNCH, "sh", *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log
            )
        self._unread = b""
        self._last_id = 0
        self._session = {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.stdin.close()
        self._process.wait(PATIENCE_SECONDS)
        self._profile.cleanup()

    def _receive(self):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._process.stdout], [], [], PATIENCE_SECONDS)
            more = os.read(self._process.stdout.fileno(), 1 << 20) if ready else b""
            if not more:
                self._process.kill()
                raise RuntimeError(f"the browser stopped answering:\n{self._log.read_text()}")
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self._last_id += 1
        request = {"id": self._last_id, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != self._last_id:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result']['description']}")
        return reply["result"].get("value")

    def resize(self, width):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=3000, deviceScaleFactor=1, mobile=False)
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def open(self, page, width=1200, scheme="light"):
        self.resize(width)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=Path(page).resolve().as_uri())
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self._receive()

    def box(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def point_at(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click_at(self, x, y):
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def photograph(self, picture, down_to="footer"):
        area = {"x": 0, "y": 0, "width": self.evaluate("innerWidth"), "height": self.box(down_to)["bottom"] + 12}
        reply = self.call("Page.captureScreenshot", clip={**area, "scale": 1}, captureBeyondViewport=True)
        Path(picture).write_bytes(base64.b64decode(reply["data"]))
