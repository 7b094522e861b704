import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import cpp from "highlight.js/lib/languages/cpp";
import csharp from "highlight.js/lib/languages/csharp";
import css from "highlight.js/lib/languages/css";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import kotlin from "highlight.js/lib/languages/kotlin";
import php from "highlight.js/lib/languages/php";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import swift from "highlight.js/lib/languages/swift";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import type { ComponentChildren } from "preact";

const MAX_LENGTH = 30_000;

const lowlight = createLowlight({
  ...{ bash, c, cpp, csharp, css, diff, go, ini, java, javascript, json },
  ...{ kotlin, php, python, ruby, rust, sql, swift, typescript, xml, yaml },
});
lowlight.registerAlias({ bash: ["shell", "console"] });

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

/** Code as coloured spans. `language` is a name or a file's extension. */
export function highlight(code: string, language: string | undefined): ComponentChildren {
  if (!language || code.length > MAX_LENGTH || !lowlight.registered(language)) return code;
  return lowlight.highlight(language, code).children.map(draw);
}

function draw(node: Node): ComponentChildren {
  if (node.type === "text") return node.value;
  if (node.type !== "element") return null;
  const names = node.properties.className;
  return <span class={Array.isArray(names) ? names.join(" ") : ""}>{node.children.map(draw)}</span>;
}

export function languageOf(path: string | null | undefined): string | undefined {
  return path?.match(/\.(\w+)$/)?.[1];
}
