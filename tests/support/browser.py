"""Debian's Chromium and Firefox, both driven through WebDriver BiDi."""

import base64
import contextlib
import itertools
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

from support.process import PATIENCE, Group

ZONE = "Asia/Kolkata"  # half an hour off any whole offset, and without summer time
CHROMIUM_FLAGS = [
    "--headless=new",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *["--no-sandbox"] * (os.geteuid() == 0),
]
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "fission.autostart": False,
}
LOG_VIOLATIONS = "() => addEventListener('securitypolicyviolation', e => console.log(e.blockedURI))"
HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const shown = (selector) => all(selector).filter((node) => node.checkVisibility());
const texts = (selector) => shown(selector).map((n) => n.innerText.replace(/\\s+/g, " ").trim());
"""


class Browser:
    """One tab. `complaints` gathers the page's uncaught errors and what it logs."""

    def __init__(self, socket, *, in_session):
        self._socket = socket
        self._numbers = itertools.count(1)
        self.complaints = []
        if not in_session:
            self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._call("script.addPreloadScript", functionDeclaration=LOG_VIOLATIONS)
        self._tab = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            if message.get("method") == "log.entryAdded":
                self.complaints.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def _tell(self, method, **params):
        return self._call(method, context=self._tab, **params)

    def resize(self, width, height=800):
        self._tell("browsingContext.setViewport", viewport={"width": width, "height": height})

    def open(self, url):
        self._tell("browsingContext.navigate", url=url, wait="complete")

    def reload(self):
        self._tell("browsingContext.reload", wait="complete")

    def ask(self, expression):
        """A JavaScript expression's value. It may use `HELPERS`."""
        code = (
            f"(async () => {{ {HELPERS} return JSON.stringify(await ({expression}) ?? null) }})()"
        )
        target = {"context": self._tab}
        outcome = self._call("script.evaluate", expression=code, target=target, awaitPromise=True)
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])

    def texts(self, selector):
        """Of the elements that are displayed."""
        return self.ask(f"texts({json.dumps(selector)})")

    def until(self, selector, expected):
        """Waits for those texts, or for texts that satisfy a function, and returns them."""
        deadline = time.monotonic() + PATIENCE
        while True:
            found = self.texts(selector)
            if expected(found) if callable(expected) else found == expected:
                return found
            assert self.complaints == []
            assert time.monotonic() < deadline, f"{selector} shows {found}"
            time.sleep(0.03)

    def _spot(self, selector, text="", across=0.5):
        """Waits for the element, and scrolls to it."""
        self.until(selector, lambda found: any(text in each for each in found))
        node = f"shown({json.dumps(selector)}).find(n => n.innerText.includes({json.dumps(text)}))"
        box = self.ask(
            f"(n => (n.scrollIntoView({{block: 'center'}}), n.getClientRects()[0]))({node})"
        )
        x, y = box["x"] + across * box["width"], box["y"] + box["height"] / 2
        return {"type": "pointerMove", "x": int(x), "y": int(y)}

    def _point(self, actions, kind="mouse"):
        source = {"type": "pointer", "id": kind, "parameters": {"pointerType": kind}}
        self._tell("input.performActions", actions=[source | {"actions": actions}])

    def click(self, selector, text="", *, across=0.5, times=1, kind="mouse"):
        press = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self._point([self._spot(selector, text, across), *press * times], kind)

    def drag(self, selector, start, end, kind="mouse"):
        first, *rest = (self._spot(selector, across=x) for x in (start, (start + end) / 2, end))
        down, up = ({"type": name, "button": 0} for name in ("pointerDown", "pointerUp"))
        self._point([first, down, *rest, up], kind)

    def type(self, keys):
        actions = [{"type": name, "value": key} for key in keys for name in ("keyDown", "keyUp")]
        self._tell(
            "input.performActions", actions=[{"type": "key", "id": "keys", "actions": actions}]
        )

    def screenshot(self, path, origin="viewport"):
        picture = self._tell("browsingContext.captureScreenshot", origin=origin)["data"]
        Path(path).write_bytes(base64.b64decode(picture))


@contextlib.contextmanager
def _connected(url, *, in_session):
    import websocket  # only the tests of pages need it installed

    socket = websocket.create_connection(url, PATIENCE, suppress_origin=True, http_no_proxy=["*"])
    with contextlib.closing(socket):
        yield Browser(socket, in_session=in_session)


@contextlib.contextmanager
def chromium(*flags):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.enable_bidi = True
    options.arguments.extend([*CHROMIUM_FLAGS, *flags])
    service = webdriver.ChromeService(shutil.which("chromedriver"), env=os.environ | {"TZ": ZONE})
    with (
        webdriver.Chrome(options, service) as driver,
        _connected(driver.capabilities["webSocketUrl"], in_session=True) as browser,
    ):
        yield browser


@contextlib.contextmanager
def firefox():
    with tempfile.TemporaryDirectory() as profile, Group() as group:
        lines = (f'user_pref("{k}", {json.dumps(v)});\n' for k, v in FIREFOX_SETTINGS.items())
        Path(profile, "user.js").write_text("".join(lines))
        flags = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", 0]
        program = group.spawn("firefox-esr", *flags, env=os.environ | {"TZ": ZONE, "HOME": profile})
        url = program.expect(r"WebDriver BiDi listening on (ws://\S+)")[1]
        with _connected(f"{url}/session", in_session=False) as browser:
            yield browser
