#!/usr/bin/env python3
"""A bridge that says what ~/script.json tells it to, and adds all that it hears to ~/heard."""

import json
import sys
from pathlib import Path
from typing import Any

script = json.loads((Path.home() / "script.json").read_text())
log = Path.home() / "heard"


def hear() -> dict[str, Any]:
    line = sys.stdin.readline() or sys.exit()
    with log.open("a") as file:
        file.write(line)
    message: dict[str, Any] = json.loads(line)
    return message


def count(method: str) -> int:
    return sum(json.loads(line).get("method") == method for line in log.read_text().splitlines())


def say(method: str, params: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}), flush=True)


def take_turn(session: str) -> None:
    """Each prompt, in any process, takes the next of `turns`. A step is [method, params], or a raw line."""
    turns, number = script.get("turns", []), count("prompt")
    steps = turns[number - 1] if number <= len(turns) else []
    say("holds", {"native_id": session})
    for step in steps:
        if isinstance(step, str):
            print(step, flush=True)
            continue
        say(*step)
        if step[0] == "turn_ended":
            return
        while step[0] == "ask" and hear().get("method") != "reply":
            pass
    say("turn_ended", {"outcome": "completed"})


session = ""
while True:
    message = hear()
    method = message.get("method")
    if method and "id" in message:
        usual = {"result": {"version": 1}} if method == "initialize" else {"error": {"code": -32601}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **script.get(method, usual)}), flush=True)
    elif method == "open":
        session = (message["params"]["resume"] or {"native_id": f"s{count('open')}"})["native_id"]
        say("opened", {"native_id": session})
    elif method == "prompt":
        take_turn(session)
