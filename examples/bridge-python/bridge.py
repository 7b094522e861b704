#!/usr/bin/env python3
"""A bridge with two providers, in nothing but the standard library.

`echo` needs no model. It repeats the prompt, and the prompt `task` shows a form, an item of the
plugin's own kind and thread state. `chat` is a small agent on any Chat Completions endpoint.
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from http.client import HTTPResponse
from pathlib import Path
from typing import Any

Json = dict[str, Any]

COMMAND = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
SHELL = {"name": "bash", "description": "Runs a shell command", "parameters": COMMAND}
TASK = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
CATEGORIES = {401: "auth", 402: "quota", 403: "auth", 413: "context_overflow", 429: "rate_limit"}
MAX_OUTPUT_BYTES = 100_000

output = threading.RLock()


def send(**message: object) -> None:
    with output:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def report(method: str, **params: object) -> None:
    send(method=method, params=params)


def fault(error: Exception) -> Json:
    """hostler goes by the category: it decides exit codes, rests and fallback."""
    if isinstance(error, urllib.error.HTTPError):
        usual = "overloaded" if error.code >= 500 else "invalid_request"
        category = CATEGORIES.get(error.code, usual)
        return {"category": category, "message": str(error), "status": error.code}
    category = "network" if isinstance(error, OSError) else "unknown"
    return {"category": category, "message": str(error)}


def call(setup: Json, path: str, body: Json | None = None) -> HTTPResponse:
    url = setup["base_url"].rstrip("/").removesuffix("/v1") + "/v1" + path
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"content-type": "application/json"})
    request.add_unredirected_header("authorization", f"Bearer {setup['key']}")
    response: HTTPResponse = urllib.request.urlopen(request, timeout=300)
    return response


class Over(Exception):
    """The turn was cancelled while its thread was at work."""


class Turn:
    """It runs in a thread, so that the main one stays free to hear a cancel."""

    def __init__(self) -> None:
        self.is_over = False
        self.replies: queue.Queue[Json] = queue.Queue()
        self.command: subprocess.Popen[bytes] | None = None

    def check(self) -> None:
        if self.is_over:
            raise Over

    def report(self, method: str, **params: object) -> None:
        with output:
            self.check()
            report(method, **params)

    def ask(self, kind: str, **params: object) -> Json:
        self.report("ask", key=str(uuid.uuid4()), kind=kind, **params)
        reply = self.replies.get()
        if reply["decision"] == "cancelled":
            raise Over
        return reply

    def shell(self, key: str, command: str) -> str:
        """It always asks. hostler answers by the mode and the rules, or else asks the user."""
        self.report("item", key=key, kind="command", command=command)
        reply = self.ask("approval", item=key, action={"kind": "command", "command": command})
        if reply["decision"] != "allow":
            return str(reply["reason"])
        with output:
            self.check()
            self.command = process = subprocess.Popen(
                command,
                shell=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        text = process.communicate()[0][-MAX_OUTPUT_BYTES:].decode(errors="replace")
        self.command, code = None, process.returncode
        self.report("item", key=key, kind="command", status="completed", output=text, exit_code=code)
        return text

    def stop(self) -> None:
        with output, contextlib.suppress(ProcessLookupError):
            self.is_over = True
            if command := self.command:
                os.killpg(command.pid, signal.SIGKILL)

    def end(self, outcome: str, **params: object) -> None:
        with output:
            if not self.is_over:
                self.stop()
                report("turn_ended", outcome=outcome, **params)


class Session:
    def __init__(self, provider: str, setup: Json) -> None:
        self.answer = {"echo": self.echo, "chat": self.chat}[provider]
        self.setup = setup
        self.id: str = setup["resume"]["native_id"] if setup["resume"] else str(uuid.uuid4())
        self.file = Path(setup["state_dir"], f"{self.id}.json")
        self.history: list[Json] = json.loads(self.file.read_text()) if setup["resume"] else []
        self.tasks: list[str] = next((note["data"] for note in setup["thread_state"]), [])

    def run(self, turn: Turn, prompt: Json) -> None:
        try:
            text = "\n\n".join(filter(None, [prompt["preface"], prompt["text"]]))
            history = [*self.history, {"role": "user", "content": text}]
            self.answer(turn, prompt["text"], history)
            with output:
                # A turn with no `holds` is one that hostler tells the next session of.
                turn.check()
                self.history = history
                self.file.write_text(json.dumps(history))
                report("holds", native_id=self.id)
                turn.end("completed")
        except Over:
            pass
        except Exception as error:  # noqa: BLE001 (whatever happens, a turn must end)
            turn.end("failed", error=fault(error))

    def echo(self, turn: Turn, text: str, _history: list[Json]) -> None:
        if text != "task":
            turn.report("text", key="answer", text=text)
            return
        reply = turn.ask("form", reason="What is to be done?", schema=TASK)
        if reply["decision"] != "values":
            return
        task, plugin = reply["values"], self.setup["plugin"]
        self.tasks.append(task["title"])
        turn.report(
            "item",
            key="task",
            kind="extension",
            extension=f"{plugin}/task",
            status="completed",
            title="Added a task",
            detail=task["title"],
            data=task,
        )
        turn.report("state", kind=f"{plugin}/tasks", title=f"{len(self.tasks)} to do", data=self.tasks)

    def chat(self, turn: Turn, _text: str, history: list[Json]) -> None:
        usage = {"input_tokens": 0, "output_tokens": 0}
        while True:
            message = self.complete(turn, history, usage)
            history.append(message)
            if "tool_calls" not in message:
                return
            for wanted in message["tool_calls"]:
                command = json.loads(wanted["function"]["arguments"])["command"]
                result = turn.shell(wanted["id"], command)
                history.append({"role": "tool", "tool_call_id": wanted["id"], "content": result})

    def complete(self, turn: Turn, history: list[Json], usage: dict[str, int]) -> Json:
        """One streamed call of the model. `usage` is the turn's sum."""
        body = {"model": self.setup["model"], "messages": history, "stream": True}
        body["stream_options"] = {"include_usage": True}
        body["tools"] = [{"type": "function", "function": SHELL}]
        key, text = str(uuid.uuid4()), ""
        calls: dict[int, Json] = {}
        with call(self.setup, "/chat/completions", body) as response:
            for line in response:
                if not line.startswith(b"data: {"):
                    continue
                chunk = json.loads(line.removeprefix(b"data: "))
                delta = chunk["choices"][0]["delta"] if chunk["choices"] else {}
                if piece := delta.get("content"):
                    text += piece
                    turn.report("text", key=key, text=piece)
                for part in delta.get("tool_calls") or []:
                    new = {"type": "function", "function": {"name": SHELL["name"], "arguments": ""}}
                    whole = calls.setdefault(part["index"], {"id": part.get("id"), **new})
                    whole["function"]["arguments"] += part["function"].get("arguments", "")
                if used := chunk.get("usage"):
                    usage["input_tokens"] += used["prompt_tokens"]
                    usage["output_tokens"] += used["completion_tokens"]
                    turn.report("usage", usage=usage, context_tokens=used["total_tokens"])
        message: Json = {"role": "assistant", "content": text}
        return message | {"tool_calls": list(calls.values())} if calls else message


def models(setup: Json) -> Json:
    with call(setup, "/models") as response:
        return {"models": [{"id": model["id"]} for model in json.load(response)["data"]]}


def health(setup: Json) -> Json:
    return {"status": "ready", "message": f"it has {len(models(setup)['models'])} models"}


def forget(setup: Json) -> Json:
    """The only action in the manifest, so its id needs no look."""
    limit = time.time() - setup["action"]["values"]["days"] * 24 * 60 * 60
    old = [file for file in Path(setup["state_dir"]).glob("*.json") if file.stat().st_mtime < limit]
    for file in old:
        file.unlink()
    return {"message": f"Sessions forgotten: {len(old)}"}


def respond(request: Json) -> None:
    queries = {"health": health, "models": models, "action": forget}
    if request["method"] not in queries:
        send(id=request["id"], error={"code": -32601, "message": "unknown method"})
        return
    try:
        send(id=request["id"], result=queries[request["method"]](request["params"]))
    except (OSError, ValueError, KeyError) as error:
        send(id=request["id"], error={"code": -32000, "message": str(error), "data": fault(error)})


def main() -> None:
    provider, session, turn = "echo", None, Turn()
    turn.stop()
    for line in sys.stdin.buffer:
        try:
            message = json.loads(line)
        except ValueError:
            continue
        method, params = message["method"], message["params"]
        if method == "initialize":
            provider = params["provider"] or provider
            send(id=message["id"], result={"version": 1})
        elif "id" in message:
            respond(message)
        elif method == "open":
            try:
                session = Session(provider, params)
                report("opened", native_id=session.id)
            except (OSError, ValueError):
                report("lost", reason="its file is gone or damaged")
        elif method == "prompt" and session:
            turn = Turn()
            threading.Thread(target=session.run, args=(turn, params), daemon=True).start()
        elif method == "reply":
            turn.replies.put(params)
        elif method == "cancel":
            turn.end("cancelled")
    turn.stop()


if __name__ == "__main__":
    main()
