// First, since it takes the token out of the address.
import "./state/session.ts";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/text.css";
import "./styles/shell.css";
import "./styles/timeline.css";
import "./styles/composer.css";
import "./styles/pages.css";
import { effect } from "@preact/signals";
import { render } from "preact";
import { App } from "./shell/App.tsx";
import { onShortcut } from "./shell/shortcuts.ts";
import { followCatalog } from "./state/catalog.ts";
import { pageTitle } from "./state/route.ts";
import { followThreads, waiting } from "./state/threads.ts";
import { joined } from "./ui/format.ts";

followThreads();
followCatalog();
addEventListener("keydown", onShortcut);
effect(() => {
  const asks = waiting.value.length;
  document.title = `${asks > 0 ? `(${asks}) ` : ""}${joined(pageTitle.value, "hostler")}`;
});
render(<App />, document.body);
