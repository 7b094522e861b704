import { useMemo } from "preact/hooks";
import { settled } from "./terminal.ts";

const MAX_LENGTH = 100_000;

/** A tool's output. A live one stays at its end as it grows. */
export function Output({ text, isLive = false }: { text: string; isLive?: boolean }) {
  const isCut = isLive && text.length > MAX_LENGTH;
  const shown = useMemo(() => settled(isCut ? text.slice(-MAX_LENGTH) : text).trimEnd(), [text]);
  return (
    <div class={isLive ? "output live" : "output"} tabIndex={0}>
      <pre>
        {isCut && "…"}
        {shown}
      </pre>
    </div>
  );
}
