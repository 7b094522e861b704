// Real Claude Code, driven from the browser. The tests go on with one thread, so that it starts once.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import type { Page } from "playwright-core";
import { button, hasStatus, hears, isSound, pick, Scene, say, tool } from "./scene.ts";

const scene = new Scene();
let page: Page;
const card = () => page.locator(".card");
const thread = () => page.url().replace(/.*\//, "");

before(async () => {
  await scene.start();
  page = await scene.open();
});
after(() => scene.close());

test("a new thread's edit shows its diff, and is allowed by keyboard", async () => {
  await pick(page, "Folder", scene.work);
  await isSound(page);
  await say(
    page,
    `[[think It needs a note]] [[write ${scene.work}/note.txt first line]] [[say **Written**]]`,
  );
  await card().locator("tr.added", { hasText: "first line" }).waitFor();
  await hasStatus(page, "Needs you");
  assert.match(await page.title(), /^\(1\) /);
  await isSound(page);
  assert(!existsSync(`${scene.work}/note.txt`));

  // To the card, past its diff, and onto its first button.
  for (const key of ["Alt+a", "Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await page.locator(".message strong", { hasText: "Written" }).waitFor();
  assert.equal(readFileSync(`${scene.work}/note.txt`, "utf8"), "first line");
  assert.equal(await card().count(), 0);
  assert.equal(await button(page, /^Thought/).getAttribute("aria-expanded"), "false");
  await hasStatus(page, "Done");
});

test("a denial's reason reaches the agent", async () => {
  await say(page, "[[shell touch denied]]");
  await card().getByText("touch denied").waitFor();
  await card().getByRole("textbox").fill("not on a Friday");
  await page.keyboard.press("Enter");
  await hears(page, /RESULT.*not on a Friday/);
  assert(!existsSync(`${scene.work}/denied`));
  await hasStatus(page, "Done");
});

test("a question is answered from the inbox", async () => {
  const options = ["Red", "Blue"].map((label) => ({ label, description: `It is ${label}` }));
  const questions = [{ question: "Which colour?", header: "Colour", multiSelect: false, options }];
  await say(page, tool("AskUserQuestion", { questions }));
  await page.getByRole("link", { name: "Inbox 1" }).click();
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  await button(card(), "Submit").click();
  await card().getByText("This needs an answer").waitFor();
  await card().getByRole("radio", { name: "Blue" }).check();
  await isSound(page);
  await button(card(), "Submit").click();
  await page.getByText("Nothing waits for you").waitFor();
  await page.goBack();
  await hears(page, /RESULT.*Blue/);
  await hasStatus(page, "Done");
});

test("to-dos are listed, and a sub-agent's steps are nested under it", async () => {
  const todos = [{ content: "Count them", status: "in_progress", activeForm: "Counting" }];
  const task = {
    description: "Look around",
    run_in_background: false,
    prompt: "[[say Found two.]]",
  };
  await say(page, `${tool("TodoWrite", { todos })} ${tool("Agent", task)} [[say Counted]]`);
  await hears(page, "Counted");
  await hasStatus(page, "Done");
  await page.locator(".todos .in_progress", { hasText: "Count" }).waitFor();
  await button(page, /Look around/).click();
  await page.locator(".nested .message", { hasText: "Found two." }).waitFor();
  await button(page, /Look around/).click();
  await page.locator(".nested").waitFor({ state: "detached" });
});

test("a stop ends the running turn, and the queued one follows", async () => {
  await say(page, "[[stream 2000 200]]");
  await hears(page, "w1");
  await say(page, "[[say after the stop]]");
  await page.locator(".queued", { hasText: "after the stop" }).waitFor();
  await button(page, "Stop").click();
  await page.locator(".ending", { hasText: "Stopped" }).waitFor();
  await hears(page, "after the stop");
  await hasStatus(page, "Done");
});

test("the page outlives a killed server, with no word lost or doubled", async () => {
  await say(page, "[[stream 60 40]] [[shell touch survived]] [[say It went on]]");
  const words = page.locator(".message", { hasText: "w1 " }).nth(1);
  await words.waitFor();
  await scene.kill();
  await page.getByText("Reconnecting").waitFor();
  await scene.serve();
  await card().waitFor();
  await scene.kill();
  await button(card(), "Allow").click();
  await card().getByText("hostler cannot be reached").waitFor();
  await scene.serve();
  await page.getByText("Reconnecting").waitFor({ state: "detached" });
  await button(card(), "Allow").click();
  await hears(page, "It went on");
  assert.equal(await words.innerText(), Array.from({ length: 60 }, (_, at) => `w${at}`).join(" "));
  assert(existsSync(`${scene.work}/survived`));
  await hasStatus(page, "Done");
});

test("a steer joins the running turn, and a card that is answered elsewhere closes", async () => {
  await say(page, "[[shell touch steered]] [[say too late]]");
  await card().waitFor();
  await page.getByRole("textbox", { name: "Prompt" }).fill("MARK-steer");
  await button(page, "Steer").click();
  await button(page, "Steer").waitFor({ state: "detached" });
  const { turns } = await scene.api.getThread(thread());
  await scene.run("answer", thread(), "allow");
  await card().waitFor({ state: "detached" });
  await page.locator(".prompt", { hasText: "MARK-steer" }).waitFor();
  await hasStatus(page, "Done");
  assert.equal((await scene.api.getThread(thread())).turns, turns + 1);
});

test("a plan is shown as Markdown, and approved", async () => {
  await pick(page, "Mode", "plan");
  await say(page, `[[say First **measure**.]] ${tool("ExitPlanMode", {})} [[say Under way]]`);
  await card().locator("strong", { hasText: "measure" }).waitFor();
  await button(card(), /^Approve/)
    .first()
    .click();
  await hears(page, "Under way");
  await hasStatus(page, "Done");
});

test("a fallback is marked with its reason, live and after a reload", async () => {
  await pick(page, "Provider", "spent");
  await say(page, "[[say Taken over]]");
  await hears(page, "Taken over");
  await hasStatus(page, "Done");
  const mark = page.getByRole("note").filter({ hasText: "from spent to local" });
  assert.match(await mark.innerText(), /spent failed \(rate_limit\).*429/s);
  await page.locator(".ending", { hasText: "qwen3-coder" }).waitFor();
  const live = await page.getByRole("region", { name: "Timeline" }).innerText();
  await page.reload();
  await mark.waitFor();
  await button(page, "Provider: spent").waitFor();
  assert.equal(await page.getByRole("region", { name: "Timeline" }).innerText(), live);
  await page.emulateMedia({ colorScheme: "dark" });
  await isSound(page);
});

test("usage has each provider, and marks its estimate", async () => {
  await page.getByRole("link", { name: "Usage" }).click();
  assert.match(await page.getByRole("row", { name: "Claude Code" }).innerText(), /~\$0\.\d+/);
  await page.locator(".chart .part.estimated").first().waitFor();
  await button(page, "Tokens").click();
  await page.getByRole("img", { name: /Tokens by day.*local 110/s }).waitFor();
  await isSound(page);
});
