import { useMemo } from "preact/hooks";
import { CopyButton } from "../ui/CopyButton.tsx";
import { highlight } from "./highlight.tsx";

interface Props {
  code: string;
  language?: string;
  /** Long lines wrap, so that nothing can hide past the edge. */
  wraps?: boolean;
}

export function CodeBlock({ code, language, wraps }: Props) {
  const coloured = useMemo(() => highlight(code, language), [code, language]);
  return (
    <div class={wraps ? "code wrapped" : "code"}>
      <pre tabIndex={0}>
        <code>{coloured}</code>
      </pre>
      <CopyButton text={code} label="Copy code" />
    </div>
  );
}
