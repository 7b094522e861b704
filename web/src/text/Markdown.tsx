import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { CodeBlock } from "./CodeBlock.tsx";

/** Past this, text is shown as it is: some Markdown takes quadratic time to parse. */
const MAX_LENGTH = 100_000;
const MAX_DEPTH = 24;

/** Builds elements from tokens and never parses HTML, so an agent's text cannot become markup. */
export function Markdown({ text }: { text: string }) {
  const tokens = useMemo(() => parse(text), [text]);
  if (!tokens) return <div class="markdown plain">{text}</div>;
  return (
    <div class="markdown">
      {tokens.map((token, index) => (
        <Block key={index} token={token} />
      ))}
    </div>
  );
}

function parse(text: string): Token[] | undefined {
  try {
    return text.length > MAX_LENGTH ? undefined : Lexer.lex(text);
  } catch {
    // Nested too deeply for the stack.
    return undefined;
  }
}

/** While a message streams, only its last block is drawn again. */
function Block({ token }: { token: Token }) {
  return <>{useMemo(() => draw(token, 0), [token.raw])}</>;
}

function draw(any: Token, depth: number): ComponentChildren {
  if (depth > MAX_DEPTH) return any.raw;
  const token = any as MarkedToken;
  const inner = (tokens: Token[]) => tokens.map((child) => draw(child, depth + 1));
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "heading":
      return h(`h${Math.min(token.depth + 1, 6)}`, null, inner(token.tokens));
    case "paragraph":
      return <p>{inner(token.tokens)}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inner(token.tokens));
    case "hr":
    case "br":
      return h(token.type, null);
    case "code":
      return <CodeBlock code={token.text} language={token.lang?.split(/\s/)[0]} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "list": {
      const items = token.items.map((item) => <li>{inner(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token, inner);
    case "link":
      return link(token.href, inner(token.tokens));
    case "image":
      return link(token.href, `Image: ${token.text || token.href}`);
    case "text":
      return token.tokens ? inner(token.tokens) : decode(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

function table(token: Tokens.Table, inner: (tokens: Token[]) => ComponentChildren) {
  const row = (tag: string, cells: Tokens.TableCell[]) => (
    <tr>{cells.map((cell) => h(tag, { class: cell.align }, inner(cell.tokens)))}</tr>
  );
  return (
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>{row("th", token.header)}</thead>
        <tbody>{token.rows.map((cells) => row("td", cells))}</tbody>
      </table>
    </div>
  );
}

/** Only an address on the web, or of a mailbox, can be followed. */
export function link(href: string, label: ComponentChildren) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{label}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

const ENTITIES = new Map(
  Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" }),
);

function decode(text: string): string {
  return text.replace(/&(#\d{1,7}|#x[\da-f]{1,6}|[a-z]+);/gi, (all, name: string) => {
    if (!name.startsWith("#")) return ENTITIES.get(name) ?? all;
    const code = Number(`0${name.slice(1)}`);
    return code > 0 && code <= 0x10ffff ? String.fromCodePoint(code) : all;
  });
}
