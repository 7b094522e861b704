import assert from "node:assert/strict";
import { test } from "node:test";
import { settled } from "../src/text/terminal.ts";
import { parseDiff, splitDiff } from "../src/text/unified.ts";

test("a diff's lines are numbered, also with CRLF and with lines that look like headers", () => {
  const diff = "--- a/q.sql\n+++ b/q.sql\n@@ -7,2 +9,2 @@\n same\n--- old\n+++ new\n";
  for (const text of [diff, diff.replaceAll("\n", "\r\n")]) {
    assert.deepEqual(parseDiff(text).slice(1), [
      { kind: "same", text: "same", before: 7, after: 9 },
      { kind: "removed", text: "-- old", before: 8 },
      { kind: "added", text: "++ new", after: 10 },
    ]);
  }
});

test("git's diff and a run of edits are both cut by file", () => {
  const edits = [
    "--- /dev/null\n+++ b/a b\n@@ -0,0 +1 @@\n+1\n",
    "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-1\n",
  ];
  const paths = (diff: string) => splitDiff(diff).map((file) => file.path);
  assert.deepEqual(paths(`${edits.join("")}--- /dev/null\n+++ b/empty\n`), [
    "a b",
    "gone",
    "empty",
  ]);
  const gits = `diff --git a/a b b/a b\n${edits[0]}diff --git a/x.png b/x.png\nBinary files differ\n`;
  assert.deepEqual(paths(gits), ["a b", "x.png"]);
});

test("output is what a terminal would be left showing", () => {
  assert.equal(settled("\x1b]0;title\x07\x1b[1;32mok\x1b[0m\r\n10%\r100%\n"), "ok\n100%\n");
});
