#!/usr/bin/env python3
"""A stand-in for an agent behind an HTTP API. `agent.py [PORT]` serves it on loopback.

    PUT    /SESSION              makes a session
    GET    /SESSION              tells whether it exists
    PUT    /SESSION/RUN          starts a run on the text in the body
    GET    /SESSION/RUN?after=N  waits up to a second, and gives {"pieces": [...], "end": null or how}
    DELETE /SESSION/RUN          cancels it

It answers with the prompt. For `[[stream N MS]]` it counts slowly, as hostler's scripted model does.
"""

import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class Run:
    def __init__(self, text: str) -> None:
        self.pieces: list[str] = []
        self.end: str | None = None
        self.changed = threading.Condition()
        threading.Thread(target=self.work, args=(text,), daemon=True).start()

    def work(self, text: str) -> None:
        slow = re.search(r"\[\[stream (\d+) (\d+)\]\]", text)
        for piece in (f"w{at} " for at in range(int(slow[1]))) if slow else [text]:
            with self.changed:
                if self.end:
                    return
                self.pieces.append(piece)
                self.changed.notify_all()
            time.sleep(int(slow[2]) / 1000 if slow else 0)
        self.finish("completed")

    def finish(self, end: str) -> None:
        with self.changed:
            self.end = self.end or end
            self.changed.notify_all()

    def after(self, count: int) -> dict[str, object]:
        with self.changed:
            self.changed.wait_for(lambda: self.end or len(self.pieces) > count, timeout=1)
            return {"pieces": self.pieces[count:], "end": self.end}


sessions: set[str] = set()
runs: dict[str, Run] = {}


class Handler(BaseHTTPRequestHandler):
    def do_PUT(self) -> None:
        text = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path.count("/") == 1:
            sessions.add(self.path)
        else:
            runs[self.path] = Run(text)
        self.answer({})

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if run := runs.get(url.path):
            self.answer(run.after(int(parse_qs(url.query)["after"][0])))
        else:
            self.answer({} if url.path in sessions else None)

    def do_DELETE(self) -> None:
        if run := runs.get(self.path):
            run.finish("cancelled")
        self.answer({})

    def answer(self, body: object) -> None:
        self.send_response(404 if body is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, format: str, *args: object) -> None:
        """It keeps no log."""


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 7410), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
