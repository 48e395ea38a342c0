"""Just enough of WebDriver BiDi to drive the system's Firefox, which then needs no driver."""

import itertools
import json
import os
import re
import subprocess
import time
from contextlib import closing, contextmanager

PATIENCE = 120  # seconds
KEYS = {"Tab": "\ue004", "Enter": "\ue006", "End": "\ue010", "ArrowRight": "\ue014"}
# Under remote control Firefox turns most of its own requests off. These settings stop the rest.
NO_BACKGROUND_NETWORKING = {
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "nimbus.rollouts.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


@contextmanager
def firefox_tab(program, profile, connect):
    """`connect` opens a WebSocket."""
    settings = (
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
        for name, value in NO_BACKGROUND_NETWORKING.items()
    )
    (profile / "user.js").write_text("".join(settings))
    environment = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}  # or the last is ignored
    command = [program, "--headless", "--no-remote", "--remote-debugging-port=0"]
    with subprocess.Popen(
        [*command, "--profile", profile], stderr=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            found = (re.search(r"ws://\S+", line) for line in process.stderr)
            address = next(filter(None, found))[0]
            socket = connect(f"{address}/session", suppress_origin=True, timeout=PATIENCE)
            with closing(socket):
                yield FirefoxTab(socket)
        finally:
            process.terminate()


class FirefoxTab:
    def __init__(self, socket):
        self._socket, self._numbers = socket, itertools.count()
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **parameters):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (answer := json.loads(self._socket.recv())).get("id") != number:
            pass
        assert answer["type"] == "success", answer
        return answer["result"]

    def _navigate(self, method, **parameters):
        self._send(f"browsingContext.{method}", context=self._context, **parameters)

    def goto(self, url):
        self._navigate("navigate", url=url, wait="complete")

    def reload(self):
        self._navigate("reload", wait="complete")

    def go(self, entries):
        """Back for -1, Forward for 1."""
        self._navigate("traverseHistory", delta=entries)

    def press(self, *keys):
        """Each is a character or a name in KEYS."""
        actions = [
            {"type": kind, "value": KEYS.get(key, key)}
            for key in keys
            for kind in ("keyDown", "keyUp")
        ]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self._send("input.performActions", context=self._context, actions=[keyboard])

    def evaluate(self, expression):
        target = {"context": self._context}
        answer = self._send(
            "script.evaluate", expression=expression, target=target, awaitPromise=False
        )
        assert answer["type"] == "success", answer
        return answer["result"].get("value")

    def wait_for(self, selector):
        deadline = time.monotonic() + PATIENCE
        while not self.evaluate(f"document.querySelector({json.dumps(selector)}) !== null"):
            assert time.monotonic() < deadline, f"no {selector} came"
            time.sleep(0.05)
