// All that needs no real agent.
import assert from "node:assert/strict";
import { existsSync, readFileSync, statSync } from "node:fs";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { TOKEN } from "../../clients/typescript/test/stage.ts";
import { button, hasStatus, hears, isSound, PHONE, pick, Scene, say } from "./scene.ts";

const scene = new Scene();
let page: Page;

before(async () => {
  await scene.start();
  page = await scene.open();
});
after(() => scene.close());

async function begin(input: string, provider = "mock"): Promise<string> {
  const id = await scene.begin(input, { provider });
  await scene.visit(page, `threads/${id}`);
  return id;
}

test("--open signs in with no token in any argument or address", async () => {
  const record = `${scene.root}/opened`;
  scene.write(
    "browser",
    `#!/bin/sh\necho "$@ $HOSTLER_TOKEN" > ${record}.new && mv ${record}.new ${record}\n`,
    0o700,
  );
  const awkward = `a"b'<c>&d=%2F+#`;
  Object.assign(scene.env, { BROWSER: `${scene.root}/browser %s`, HOSTLER_TOKEN: awkward });
  await scene.kill();
  await scene.serve("--open");
  while (!existsSync(record)) await setTimeout(20);
  const launcher = readFileSync(record, "utf8").trim();
  assert.equal(statSync(launcher).mode & 0o077, 0);

  // The page that was open has the old token.
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  await isSound(page);
  await page.goto(pathToFileURL(launcher).href, { waitUntil: "commit" });
  await page.getByText("No threads yet").waitFor();
  assert.equal(page.url(), `${scene.url}/`);

  scene.env.HOSTLER_TOKEN = TOKEN;
  await scene.kill();
  await scene.serve();
  await page.getByLabel("Token").fill(` ${TOKEN} `);
  await page.keyboard.press("Enter");
  await page.getByText("No threads yet").waitFor();
});

test("only the console's own files are served, under a strict policy", async () => {
  const policy = (await fetch(scene.url)).headers.get("content-security-policy") ?? "";
  assert.match(policy, /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  assert.doesNotMatch(policy, /unsafe|\*|http|data:/);
  for (const path of ["assets/none.js", "assets/..%2Findex.html", "package.json"]) {
    assert.equal((await fetch(`${scene.url}/${path}`)).status, 404);
  }
});

test("an agent's text stays text", async () => {
  const markup = '<img src="/x" onerror="alert(1)"><script>alert(2)</script>';
  const text = `${markup}\n\n![pixel](http://127.0.0.1:9/p.png) [run](javascript:alert(3))\n\n\`\`\`rust\nfn main() {}\n\`\`\`\n`;
  await begin(`[[say ${text} ]] [[ask echo safe\u202e; rm x]]`);
  await hears(page, markup);
  await page.locator(".message .hljs-keyword", { hasText: "fn" }).waitFor();
  assert.equal(await page.locator("main img, main script").count(), 0);
  const links = await page
    .locator(".message a")
    .evaluateAll((all) => all.map((it) => it.getAttribute("href")));
  assert.deepEqual(links, ["http://127.0.0.1:9/p.png"]);
  await page.locator(".card").getByText("safe\\u{202e}; rm x").waitFor();
  await button(page, "Deny").click();
  await hasStatus(page, "Done");
});

test("a thread from the terminal is listed, notified of and answered in a tab that holds no stream", async () => {
  const tab = await page.context().newPage();
  await tab.addInitScript(`
    document.hasFocus = () => false;
    window.Notification = class {
      static permission = "granted";
      constructor(title, { body }) { window.notified = body; }
      close() { window.notified = "closed"; }
    };`);
  await scene.visit(tab, "inbox");
  await tab.getByText("Nothing waits for you").waitFor();
  await scene.run("run", "--detach", "--no-stdin", "-p", "mock", "From a terminal [[ask make]]");
  await tab
    .getByRole("region", { name: "Threads" })
    .getByRole("link", { name: /From a terminal.*Needs you/ })
    .waitFor();
  assert.match(await tab.evaluate("window.notified"), /make/);
  // The stream moves to the tab that is left.
  await page.close();
  page = tab;
  await scene.run("answer", "last", "deny");
  await page.getByText("Nothing waits for you").waitFor();
  assert.equal(await page.evaluate("window.notified"), "closed");
});

test("a thread is given a file and a model, rewound, forked, renamed, found, archived and deleted", async () => {
  const id = await begin("[[say one]] MARK-one", "local");
  await hasStatus(page, "Done");
  await pick(page, "Model", "my/own-model");
  const file = { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("MARK-file") };
  await page.locator("input[type=file]").setInputFiles(file);
  await say(page, "[[recall]]");
  await hears(page, "MARK-file MARK-one");
  await page.locator(".ending", { hasText: "my/own-model" }).waitFor();
  await hasStatus(page, "Done");

  const choose = async (menu: string, entry: string) => {
    await button(page, menu).first().click();
    await page.getByRole("menuitem", { name: entry, exact: true }).click();
  };
  await choose("Turn actions", "Rewind to here");
  await button(page, "Rewind").click();
  await button(page, /^Rewound/).waitFor();
  await choose("Thread actions", "Fork");
  await page.getByRole("link", { name: "Forked" }).waitFor();
  assert(!page.url().includes(id));
  await say(page, "[[recall]]");
  await hears(page, /^MARK-one$/);
  await hasStatus(page, "Done");
  await choose("Thread actions", "Compact");
  await page.locator(".ending", { hasText: "local" }).nth(2).waitFor();
  await hasStatus(page, "Done");

  await choose("Thread actions", "Rename");
  await page.getByLabel("Title").fill("Quarterly <b>needle</b>");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Quarterly <b>needle</b>" }).waitFor();
  await choose("Thread actions", "Archive");
  const listed = page.locator(".thread-link", { hasText: "needle" });
  await listed.waitFor({ state: "detached" });
  await page.getByRole("searchbox").fill("needle");
  await listed.waitFor();
  assert.equal(await page.locator(".thread-link").count(), 1);
  await choose("Thread actions", "Delete");
  await button(page, "Delete").click();
  await page.getByText("No thread matches").waitFor();
  await page.goBack();
  await page.getByText("There is no such thread").waitFor();
  await page.getByRole("searchbox").clear();
});

test("a turn's menu follows later turns and a rewind, also when the status is told first", async () => {
  const { id } = await scene.api.createThread({ provider: "local", cwd: scene.work });
  await scene.turn(id, "[[say one]]");
  const held = Promise.withResolvers<void>();
  const events = `**/${id}/events*`;
  await page.route(events, (route) => held.promise.then(() => route.continue()));
  await scene.visit(page, `threads/${id}`);
  await hears(page, "one");
  await scene.turn(id, "[[say two]]");
  await scene.api.updateThread(id, { title: "Told first" });
  await page.getByRole("heading", { name: "Told first" }).waitFor();
  held.resolve();
  await button(page, "Turn actions").nth(1).waitFor();
  await page.unroute(events);

  const menu = async () => {
    await button(page, "Turn actions").first().click();
    await page.getByRole("menuitem", { name: "Fork from here" }).waitFor();
    const entries = await page.getByRole("menuitem").allInnerTexts();
    await page.keyboard.press("Escape");
    await page.getByRole("menu").waitFor({ state: "detached" });
    return entries;
  };
  assert.deepEqual(await menu(), ["Fork from here", "Rewind to here"]);
  await scene.run("rewind", id, "1");
  await button(page, /^Rewound/).waitFor();
  assert.deepEqual(await menu(), ["Fork from here"]);
});

test("a command's output shows while it runs", async () => {
  const { id } = await scene.api.createThread({ provider: "local", mode: "full", cwd: scene.work });
  await scene.visit(page, `threads/${id}`);
  await say(page, "[[shell printf '\\033[31mred\\033[0m\\n'; sleep 300]]");
  assert.equal(await page.locator(".output.live").innerText(), "red");
  await button(page, "Stop").click();
  await hasStatus(page, "Stopped");
});

test("an endpoint is added with a key that never comes back, and switched off", async () => {
  await scene.visit(page, "providers");
  await button(page, "Add endpoint").click();
  await page.getByLabel("Name").fill("local");
  await page.getByLabel("Base URL").fill(scene.model);
  await page.getByLabel("Key").fill("made-up-secret-4242");
  await button(page, "Add").click();
  await page.getByRole("dialog").getByRole("alert").waitFor();
  await isSound(page);
  await page.getByLabel("Name").fill("gateway");
  await button(page, "Add").click();
  const entry = page.getByRole("listitem", { name: "gateway" });
  await button(entry, "Details").click();
  await entry.getByText(scene.model).waitFor();
  assert.equal(await scene.run("secret", "list"), "gateway");
  assert(!(await page.content()).includes("made-up-secret"));
  await entry.getByRole("checkbox").click();
  await entry.getByText("Off", { exact: true }).waitFor();
  assert.equal((await scene.api.getProvider("gateway")).status, "inactive");
  await page
    .getByRole("listitem", { name: "codex", exact: true })
    .getByText("npm install")
    .waitFor();
});

test("a plugin's gauges, action, options, items and form are drawn from their descriptions", async () => {
  await scene.visit(page, "providers");
  await scene.addPlugin();
  await button(page, "Check health and quotas again").click();
  const entry = page.getByRole("listitem", { name: "desk", exact: true });
  for (const text of ["82% used", "Resets in 2h", "1 unverified"])
    await entry.getByText(text).waitFor();
  await page.getByRole("listitem", { name: "Plugin desk" }).waitFor();
  await isSound(page);
  await button(entry, "Close old tickets").click();
  await page.getByLabel("Older than").fill("30");
  await page.keyboard.press("Enter");
  await page.getByText("Closed those older than 30 days.").waitFor();
  await page.keyboard.press("Escape");

  const { id } = await scene.api.createThread({ provider: "desk", model_options: { stray: "1" } });
  await scene.visit(page, `threads/${id}`);
  // A change that is slow to arrive must not undo a later one.
  await page.route(`**/v1/threads/${id}`, async (route) => {
    if (route.request().postData()?.includes("thorough")) await setTimeout(500);
    await route.continue();
  });
  await button(page.locator(".pins"), "Rush").click();
  await pick(page, "Style", "thorough");
  await button(page, "Settings").click();
  await page.getByRole("textbox", { name: "Warmth" }).fill("7");
  await page.keyboard.press("Enter");
  await button(page, "Reset stray").click();
  await button(page, "Reset stray").waitFor({ state: "detached" });
  await button(page, "Reset Style").click();
  await button(page.getByRole("dialog"), "Style: brief").waitFor();
  await isSound(page);
  await page.keyboard.press("Escape");

  await say(page, "Look at it");
  await page.getByLabel("Owner").fill("payments");
  // It does not declare steering.
  await page.getByPlaceholder("Queue a message", { exact: true }).fill("more");
  await button(page, "Queue").waitFor();
  assert.equal(await button(page, "Steer").count(), 0);
  await page.getByLabel("Hours").fill("3");
  await page.getByLabel("Tell the reporter").check();
  await page.locator(".step .masked").waitFor();
  await page.locator(".pins").getByText("12 open").waitFor();
  await page.locator(".picture img").evaluate((image: HTMLImageElement) => image.decode());
  await isSound(page);
  await button(page, "Submit").click();
  await hasStatus(page, "Done");
  assert.deepEqual(JSON.parse(await page.locator(".message").innerText()), {
    values: { owner: "payments", priority: "low", hours: 3, notify: true },
    options: { rush: "true", warmth: "7" },
  });

  await scene.run("plugin", "remove", "desk");
  // As a newer server might tell of the tool.
  await page.route(`**/${id}/timeline*`, async (route) => {
    const response = await route.fetch();
    const text = (await response.text()).replaceAll('"tool"', '"hologram"');
    await route.fulfill({ response, body: text.replace("look_up", "A kind from the future") });
  });
  await page.reload();
  for (const text of [
    "Ticket 4821",
    "fails on Sundays",
    "A kind from the future",
    "Retried 3 times",
  ]) {
    await page.getByText(text).waitFor();
  }
  assert.equal(await page.locator(".remark", { hasText: "busy" }).count(), 1);
  await page.unrouteAll();
});

test("a long thread is loaded and drawn as far as it is scrolled", async () => {
  const { id } = await scene.api.createThread({ provider: "mock" });
  for (const turn of ["a", "b"]) {
    const steps = Array.from({ length: 300 }, (_, step) => `[[say ${turn}${step}.]] [[tool 0]]`);
    await scene.turn(id, steps.join(" "));
  }
  await scene.visit(page, `threads/${id}`);
  await hears(page, "b299.");
  assert((await page.locator(".message").count()) < 150);
  const timeline = page.getByRole("region", { name: "Timeline" });
  const seen = new Set<string>();
  while (!seen.has("a0.")) {
    const drawn = await timeline.evaluate(async (box) => {
      box.scrollTop -= 1000;
      for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
      return [...box.querySelectorAll(".message")].map((message) => message.textContent);
    });
    assert.equal(new Set(drawn).size, drawn.length);
    for (const text of drawn) seen.add(text);
  }
  assert.equal(seen.size, 600);
  await button(page, "Go to the latest").click();
  await hears(page, "b299.");
});

test("a phone shows one pane at a time", async () => {
  const phone = await scene.open({ ...PHONE, colorScheme: "dark" });
  await phone.locator(".thread-link", { hasText: "From a terminal" }).waitFor();
  await isSound(phone);
  await phone.locator(".thread-link", { hasText: "From a terminal" }).tap();
  await hears(phone, "permission: reject");
  assert(await phone.getByRole("searchbox").isHidden());
  await isSound(phone);
  await phone.getByRole("link", { name: "All threads" }).tap();
  await phone.getByRole("searchbox").waitFor();
});
