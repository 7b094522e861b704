// The console in Chromium, on a real server whose default provider is Claude Code on the scripted model.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import axe from "axe-core";
import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  type Locator,
  type Page,
} from "playwright-core";
import { mockAgent, Stage, setting, TOKEN } from "../../clients/typescript/test/stage.ts";

export const DESKTOP = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };
/** Long, since a loaded machine must not fail a test. */
const PATIENCE = 90_000;

export class Scene extends Stage {
  /** The scripted model's address. */
  model = "";
  /** Errors of pages, breaches of their policy, and requests to anywhere but the server. */
  readonly faults: string[] = [];
  #browser: Browser | undefined;

  async start(): Promise<void> {
    // Without the other agents, which the page of providers would start.
    for (const name of ["claude", "node"]) {
      symlinkSync(join(setting("HOSTLER_TEST_AGENTS"), name), join(this.root, name));
    }
    this.env.PATH = `${this.root}:/usr/bin:/bin`;
    this.env.TEST_KEY = "made-up-key-0123456789";
    [this.model] = await this.listen("mock");
    this.configure(this.model);
    this.#browser = await chromium.launch({
      executablePath: setting("HOSTLER_TEST_BROWSER"),
      args: ["--disable-gpu", "--disable-quic"],
    });
    await this.serve();
  }

  /** `spent` is Claude Code with its quota used up. */
  configure(model: string, more = ""): void {
    const key = 'key = { env = "TEST_KEY" }';
    const config = `default_provider = "claude"
      [providers.claude]
      base_url = "${model}"
      ${key}
      model = "claude-sonnet-5-5"
      env.CLAUDE_CODE_MAX_RETRIES = "0"
      [providers.spent]
      extends = "claude"
      base_url = "${model}/fail/429"
      ${key}
      model = "claude-sonnet-5-5"
      fallback = ["local"]
      [providers.local]
      kind = "openai-chat"
      base_url = "${model}"
      model = "qwen3-coder"
      [prices."claude-sonnet-5-5"]
      input = 3
      cache_read = 0.3
      cache_write = 3.75
      output = 15
      ${mockAgent()}${more}`;
    this.write("state/config.toml", config);
  }

  async addPlugin(): Promise<void> {
    await this.run(
      "plugin",
      "add",
      fileURLToPath(new URL("plugin", import.meta.url)),
      "--allow-program",
    );
  }

  /** A page in a browser profile of its own, which has no token yet. */
  async blank(options: BrowserContextOptions = DESKTOP): Promise<Page> {
    assert(this.#browser);
    const context = await this.#browser.newContext({ reducedMotion: "reduce", ...options });
    context.setDefaultTimeout(PATIENCE);
    context.on("weberror", (fault) => this.faults.push(String(fault.error().stack)));
    context.on("console", (message) => {
      if (/Content.Security.Policy|Trusted/i.test(message.text())) this.faults.push(message.text());
    });
    context.on("request", (request) => {
      const url = request.url().replace(/^blob:/, "");
      if (!url.startsWith(`${this.url}/`) && !url.startsWith("file:")) this.faults.push(url);
    });
    return context.newPage();
  }

  async open(options?: BrowserContextOptions): Promise<Page> {
    const page = await this.blank(options);
    await page.goto(`${this.url}/#token=${TOKEN}`);
    await page.locator(".shell").waitFor();
    return page;
  }

  async visit(page: Page, path: string): Promise<void> {
    await page.goto(`${this.url}/#/${path}`);
  }

  override async close(): Promise<void> {
    await this.#browser?.close();
    await super.close();
    assert.deepEqual(this.faults, []);
  }
}

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("button", { name, exact: true });
}

/** The scripted model's directive for a call. The layout keeps `]]` out of its JSON. */
export function tool(name: string, input: object): string {
  const json = JSON.stringify(input, null, 1);
  return `[[tool ${name} ${json.replaceAll("[[", "\\u005b\\u005b").replaceAll("]]", "\\u005d\\u005d")}]]`;
}

export async function say(page: Page, text: string): Promise<void> {
  await page.getByRole("textbox", { name: "Prompt" }).fill(text);
  await page.keyboard.press("Enter");
}

/** Waits for the agent to have said this. */
export async function hears(page: Page, text: string | RegExp): Promise<void> {
  await page.locator(".message", { hasText: text }).last().waitFor();
}

export async function hasStatus(page: Page, status: string): Promise<void> {
  await page.locator(".bar .status", { hasText: status }).waitFor();
}

export async function pick(page: Page, picker: string, text: string): Promise<void> {
  await button(page, new RegExp(`^${picker}: `))
    .last()
    .click();
  await page.getByRole("combobox", { name: picker }).fill(text);
  await page.keyboard.press("Enter");
}

/** What axe finds serious in the page as it stands, and whether the page is wider than its window. */
export async function flaws(page: Page): Promise<string[]> {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const run = "axe.run({ resultTypes: ['violations'], preload: false })";
  const { violations } = await page.evaluate<axe.AxeResults>(run);
  const found = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.target} ${node.failureSummary}`),
    );
  const overflows = await page
    .locator("html, .page, .timeline")
    .evaluateAll((boxes) =>
      boxes
        .filter((box) => box.scrollWidth > box.clientWidth)
        .map((box) => `${box.className} is too wide`),
    );
  return [...found, ...overflows];
}

export async function isSound(page: Page): Promise<void> {
  assert.deepEqual(await flaws(page), []);
}
