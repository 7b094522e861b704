#!/usr/bin/env python3
"""Reads a prompt from stdin, and repeats it as JSON lines. Put your own work in `answer`."""

import json
import sys


def send(**line: object) -> None:
    print(json.dumps(line), flush=True)


def answer(prompt: str) -> None:
    send(type="text", text="You said: ")
    send(type="text", text=prompt)


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        print("acme 0.1.0")
        return
    try:
        answer(sys.stdin.buffer.read().decode())
    except (OSError, ValueError) as error:
        send(type="error", message=str(error))
    else:
        send(type="done")


if __name__ == "__main__":
    main()
