import { useMemo, useState } from "preact/hooks";
import { count } from "../ui/format.ts";
import { highlight, languageOf } from "./highlight.tsx";
import { revealed } from "./terminal.ts";
import { type DiffLine, parseDiff } from "./unified.ts";

const LINES_AT_FIRST = 200;
const SIGNS = { added: "+", removed: "−", same: "", hunk: "", note: "" };

export function Diff({ path, note, diff }: { path: string; note?: string; diff: string }) {
  const lines = useMemo(() => parseDiff(diff), [diff]);
  const [limit, setLimit] = useState(LINES_AT_FIRST);
  const rows = useMemo(
    () => lines.slice(0, limit).map((line) => row(line, languageOf(path))),
    [lines, limit, path],
  );
  const total = (kind: DiffLine["kind"]) => lines.filter((line) => line.kind === kind).length;
  return (
    <figure class="diff">
      <figcaption>
        <span class="path">{revealed(path)}</span>
        {note && <span class="muted">{note}</span>}
        <span class="tally">
          <span class="good">+{total("added")}</span> <span class="bad">−{total("removed")}</span>
        </span>
      </figcaption>
      <div class="scrolls" tabIndex={0}>
        <table>
          <tbody>{rows}</tbody>
        </table>
      </div>
      {lines.length > limit && (
        <button type="button" class="quiet more" onClick={() => setLimit(limit * 5)}>
          Show more: {count(lines.length - limit, "line")} left
        </button>
      )}
    </figure>
  );
}

function row(line: DiffLine, language: string | undefined) {
  const isCode = line.kind !== "hunk" && line.kind !== "note";
  return (
    <tr class={line.kind}>
      <td class="number">{line.before}</td>
      <td class="number">{line.after}</td>
      <td class="sign">{SIGNS[line.kind]}</td>
      <td class="line">{isCode ? highlight(line.text, language) : line.text}</td>
    </tr>
  );
}
