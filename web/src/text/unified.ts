export interface DiffLine {
  kind: "added" | "removed" | "same" | "hunk" | "note";
  text: string;
  before?: number;
  after?: number;
}

/** The lines of one file's unified diff, numbered, without its header. */
export function parseDiff(diff: string): DiffLine[] {
  const all = diff.replace(/\r?\n$/, "").split(/\r?\n/);
  const first = all.findIndex((line) => line.startsWith("@@"));
  if (first < 0) {
    const notes = all.filter((line) => line && !/^(---|\+\+\+) /.test(line));
    return notes.map((text) => ({ kind: "note", text }));
  }
  let [before, after] = [1, 1];
  return all.slice(first).map((line): DiffLine => {
    const text = line.slice(1);
    if (line.startsWith("@@")) {
      const starts = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
      if (starts) [before, after] = [Number(starts[1]), Number(starts[2])];
      return { kind: "hunk", text: line };
    }
    if (line.startsWith("+")) return { kind: "added", text, after: after++ };
    if (line.startsWith("-")) return { kind: "removed", text, before: before++ };
    if (line.startsWith("\\")) return { kind: "note", text: text.trim() };
    return { kind: "same", text, before: before++, after: after++ };
  });
}

/** A diff of many files, git's or one edit after another, cut into one for each. */
export function splitDiff(whole: string): { path: string; diff: string }[] {
  const isGits = whole.startsWith("diff --git ");
  const starts = isGits
    ? /^(?=diff --git )/m
    : /^(?=--- .*\r?\n\+\+\+ .*\r?\n(?:@@|--- |$(?!\s)))/m;
  return whole
    .split(starts)
    .filter((diff) => diff.trim())
    .map((diff) => {
      const [, before, after] = /^--- (.*)\r?\n\+\+\+ (.*)/m.exec(diff) ?? [];
      const named = after === "/dev/null" ? before : after;
      const path = named ?? /^diff --git .* ("?b\/.*)/.exec(diff)?.[1] ?? "";
      return { path: path.trimEnd().replace(/^"?[ab]\/|"$/g, ""), diff };
    });
}
