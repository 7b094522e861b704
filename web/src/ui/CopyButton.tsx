import { useState } from "preact/hooks";
import { IconButton } from "./Icon.tsx";

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [isCopied, setCopied] = useState(false);
  // Browsers have no clipboard for a page that is neither HTTPS nor on loopback.
  if (!navigator.clipboard) return null;
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return (
    <IconButton class="copy" icon={isCopied ? "check" : "copy"} label={label} onClick={copy} />
  );
}
