#!/usr/bin/env python3
"""A bridge to the HTTP agent in agent.py, whose turns go on without it and can be rejoined."""

import contextlib
import json
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from http.client import HTTPException
from typing import Any

Json = dict[str, Any]

MAX_RECONNECTS = 30
PROBLEMS = (OSError, HTTPException, ValueError, KeyError)

output = threading.Lock()


def send(message: Json | list[Json]) -> None:
    with output:
        print(json.dumps(message), flush=True)


def note(method: str, **params: object) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def failed(error: Exception) -> Json:
    category = "network" if isinstance(error, OSError | HTTPException) else "protocol"
    if isinstance(error, urllib.error.HTTPError) and error.code < 500:
        category = "auth" if error.code in (401, 403) else "invalid_request"
    return note("turn_ended", outcome="failed", error={"category": category, "message": str(error)})


class Agent:
    def __init__(self) -> None:
        self.setup: Json = {}
        self.session = str(uuid.uuid4())
        self.is_open = False
        self.run: str | None = None

    def call(self, method: str, path: str, text: str | None = None) -> Json:
        url = f"{self.setup['base_url'].rstrip('/')}/{self.session}{path}"
        request = urllib.request.Request(url, None if text is None else text.encode(), method=method)
        request.add_unredirected_header("authorization", f"Bearer {self.setup['key']}")
        with urllib.request.urlopen(request, timeout=30) as response:
            answer: Json = json.load(response)
            return answer

    def obey(self, method: str, params: Json) -> None:
        if method == "open":
            self.open(params)
        elif method == "prompt" and self.is_open:
            self.prompt(params)
        elif method == "rejoin" and self.is_open:
            self.rejoin(params["state"])
        elif method == "cancel":
            self.cancel()

    def open(self, setup: Json) -> None:
        self.setup = setup
        if not setup["resume"]:
            self.call("PUT", "", "")
        else:
            self.session = setup["resume"]["native_id"]
            try:
                self.call("GET", "")
            except urllib.error.HTTPError as error:
                if error.code != 404:
                    raise
                send(note("lost", reason="the agent no longer has it"))
                return
        self.is_open = True
        send(note("opened", native_id=self.session))

    def prompt(self, prompt: Json) -> None:
        text = "\n\n".join(filter(None, [prompt["preface"], prompt["text"]]))
        self.call("PUT", f"/{prompt['id']}", text)
        # The state is all that a later process needs. It is logged, so the key stays out of it.
        state = {"run": prompt["id"], "after": 0}
        send([note("holds", native_id=self.session), note("underway", state=state)])
        self.rejoin(state)

    def rejoin(self, state: Json) -> None:
        self.run = state["run"]
        threading.Thread(target=self.follow, args=(state["run"], state["after"]), daemon=True).start()

    def follow(self, run: str, after: int) -> None:
        try:
            while True:
                news = self.poll(f"/{run}?after={after}")
                after += len(news["pieces"])
                # A batch is logged whole, so the state never lags behind the text.
                texts = [note("text", key="answer", text=piece) for piece in news["pieces"]]
                send([*texts, note("underway", state={"run": run, "after": after})])
                if news["end"]:
                    send(note("turn_ended", outcome=news["end"]))
                    return
        except PROBLEMS as error:
            send(failed(error))

    def poll(self, path: str) -> Json:
        """A dropped link is the bridge's own to mend."""
        for _ in range(MAX_RECONNECTS):
            try:
                return self.call("GET", path)
            except urllib.error.HTTPError:
                raise
            except (OSError, HTTPException) as error:
                send(note("notice", code="reconnecting", message=str(error)))
                time.sleep(1)
        return self.call("GET", path)

    def cancel(self) -> None:
        """Only this stops the run, and never the end of stdin. `follow` reports how it ended."""
        if self.run:
            with contextlib.suppress(OSError, HTTPException):
                self.call("DELETE", f"/{self.run}")


def main() -> None:
    agent = Agent()
    for line in sys.stdin.buffer:
        try:
            message = json.loads(line)
        except ValueError:
            continue
        method, params = message["method"], message["params"]
        if method == "initialize":
            send({"jsonrpc": "2.0", "id": message["id"], "result": {"version": 1}})
        elif "id" in message:
            error = {"code": -32601, "message": "unknown method"}
            send({"jsonrpc": "2.0", "id": message["id"], "error": error})
        else:
            try:
                agent.obey(method, params)
            except PROBLEMS as problem:
                send(failed(problem))


if __name__ == "__main__":
    main()
