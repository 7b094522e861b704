#!/usr/bin/env python3
"""An ACP agent that repeats the prompt. Put your own work in `answer`."""

from __future__ import annotations

import json
import os
import sys
import uuid
from typing import Any

METHOD_NOT_FOUND = -32601


def answer(prompt: str) -> str:
    return f"{os.environ.get('GREETING', '')} {prompt}"


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def handle(method: str, params: dict[str, Any]) -> dict[str, Any]:
    """Gives the response to a request, but for its id."""
    if method == "initialize":
        return {"result": {"protocolVersion": 1, "agentCapabilities": {}}}
    if method == "session/new":
        return {"result": {"sessionId": str(uuid.uuid4())}}
    if method == "session/prompt":
        prompt = "\n".join(block.get("text", "") for block in params["prompt"])
        content = {"type": "text", "text": answer(prompt)}
        update = {"sessionUpdate": "agent_message_chunk", "content": content}
        send(
            method="session/update",
            params={"sessionId": params["sessionId"], "update": update},
        )
        return {"result": {"stopReason": "end_turn"}}
    return {"error": {"code": METHOD_NOT_FOUND, "message": f"no method {method}"}}


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        print("acme 0.1.0")
        return
    for line in sys.stdin.buffer:
        try:
            message = json.loads(line)
        except ValueError:
            continue
        # A cancel has no id, and comes when the turn is over: this agent answers at once.
        if isinstance(message, dict) and "id" in message and "method" in message:
            response = handle(message["method"], message.get("params") or {})
            send(id=message["id"], **response)


if __name__ == "__main__":
    main()
