// Draws every view at both widths and in both themes into web/screenshots, and runs axe on each.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import type { Page } from "playwright-core";
import { button, DESKTOP, flaws, hasStatus, PHONE, Scene, tool } from "./scene.ts";

const scene = new Scene();
const shop = `${scene.root}/shop`;
const todo = (content: string, status: string) => ({ content, status, activeForm: content });
const option = (label: string, description: string) => ({ label, description });

/** What the model does for each prompt. */
const SCRIPTS = {
  "Fix the rounding of cart totals": `[[think Each line is rounded by itself, so the errors add up.]]
    [[read ${shop}/cart.py]] [[say Each line is rounded **before** the sum, so a large cart drifts by cents.]]
    ${tool("Edit", { file_path: `${shop}/cart.py`, old_string: "sum(round(line.price * line.count, 2) for line in lines)", new_string: "round(sum(line.price * line.count for line in lines), 2)" })}
    [[shell python3 -m unittest discover --start-directory tests]]`,
  "Review the checkout flow": `${tool("TodoWrite", { todos: [todo("Read the cart", "completed"), todo("Check the totals", "in_progress"), todo("Write it up", "pending")] })}
    ${tool("Agent", { description: "Find the callers of total", run_in_background: false, prompt: `[[shell grep -rn total ${shop}]] [[say One caller.]]` })}
    [[shell ls ${shop}/missing]]
    [[say ## Findings\n\nThe flow is sound, but for \`total\`:\n\n| Cart | Charged | Right |\n|---|--:|--:|\n| 3 lines | 10.02 | 10.01 |\n| 40 lines | 133.60 | 133.40 |\n\n\`\`\`python\ndef total(lines: list[Line]) -> Decimal:\n    return round(sum(line.amount for line in lines), 2)  # once\n\`\`\`\n\n1. Round once, at the end.\n2. Keep prices as \`Decimal\`.]]`,
  "Write the release notes":
    "[[say Version 2.4 rounds a cart's total once, so large carts are no longer off by cents.]]",
  "Add order history to the API": tool("AskUserQuestion", {
    questions: [
      {
        question: "How should the history be paged?",
        header: "Paging",
        multiSelect: false,
        options: [
          option("By cursor", "Stable while orders come in"),
          option("By number", "Lets a user jump to a page"),
        ],
      },
    ],
  }),
  "Plan the move to Postgres": `[[say 1. Add the tables beside the old ones.\n2. Write to both for a week.\n3. Switch the reads over.]] ${tool("ExitPlanMode", {})}`,
  "Add a changelog": `[[write ${shop}/CHANGELOG.md # Changes\n\n- Totals are rounded once.]]`,
  "Upgrade the dependencies":
    "[[shell echo Resolving 42 packages; echo Fetching flask 3.1; sleep 3000]]",
  "Translate the receipts": "[[status 401]]",
};

// It adds the scripts on the way to the model, so that the pictures show prompts as people write them.
const relay = createServer(async (request, response) => {
  let body = await text(request);
  for (const [prompt, script] of Object.entries(SCRIPTS)) {
    body = body.replaceAll(prompt, () => JSON.stringify(`${prompt} ${script}`).slice(1, -1));
  }
  const reply = await fetch(scene.model + request.url, {
    method: request.method,
    body: body || null,
  });
  response.writeHead(reply.status, Object.fromEntries(reply.headers));
  Readable.from(reply.body ?? []).pipe(response);
}).listen(0, "127.0.0.1");
await once(relay, "listening");

await scene.start();
const pages = { wide: await scene.open(DESKTOP), phone: await scene.open(PHONE) };

async function shoot(name: string, reach: (page: Page) => Promise<unknown>): Promise<void> {
  for (const [width, page] of Object.entries(pages)) {
    await reach(page);
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      for (const flaw of await flaws(page))
        scene.faults.push(`${name}, ${width}, ${colorScheme}: ${flaw}`);
      const file = new URL(`../screenshots/${name}-${width}-${colorScheme}.png`, import.meta.url);
      await page.screenshot({ path: fileURLToPath(file) });
    }
    await page.keyboard.press("Escape");
  }
}

const showing = (path: string, text: string, click?: string | RegExp) => async (page: Page) => {
  await scene.visit(page, path);
  if (click) await button(page, click).first().click();
  await page.getByText(text).filter({ visible: true }).first().scrollIntoViewIfNeeded();
};

async function begin(prompt: string, settings: object, status: string): Promise<string> {
  const path = `threads/${await scene.begin(prompt, { cwd: shop, ...settings })}`;
  await scene.visit(pages.wide, path);
  await pages.wide.getByRole("heading", { name: prompt }).waitFor();
  await hasStatus(pages.wide, status);
  return path;
}

try {
  await shoot("first-visit", showing("new", "What should be done?"));
  await shoot("empty-inbox", showing("inbox", "Nothing waits"));
  await shoot("empty-usage", showing("usage", "Nothing was used"));

  scene.configure(`http://127.0.0.1:${(relay.address() as AddressInfo).port}`);
  scene.write(
    "shop/cart.py",
    'from shop.lines import Line\n\n\ndef total(lines: list[Line]) -> float:\n    """What the customer pays."""\n    return sum(round(line.price * line.count, 2) for line in lines)\n',
  );
  await scene.addPlugin();
  for (const page of Object.values(pages)) await page.reload();
  const failed = await begin("Translate the receipts", { provider: "local" }, "Failed");
  const fallback = await begin("Write the release notes", { provider: "spent" }, "Done");
  const review = await begin("Review the checkout flow", { mode: "full" }, "Done");
  const running = await begin(
    "Upgrade the dependencies",
    { provider: "local", mode: "full" },
    "Working",
  );
  const form = await begin("Triage the newest ticket", { provider: "desk" }, "Needs you");
  const edit = await begin("Add a changelog", { provider: "local" }, "Needs you");
  const plan = await begin("Plan the move to Postgres", { mode: "plan" }, "Needs you");
  const question = await begin("Add order history to the API", {}, "Needs you");
  const approval = await begin(
    "Fix the rounding of cart totals",
    { mode: "accept-edits" },
    "Needs you",
  );
  await scene.api.createTurn(running.replace("threads/", ""), { input: "Then run the tests" });

  await shoot("approval", showing(approval, "Run this command?"));
  await shoot("changes", showing(approval, "+1", "Changes"));
  await shoot("edit", showing(edit, "Totals are rounded"));
  await shoot("question", showing(question, "By cursor"));
  await shoot("plan", showing(plan, "Approve"));
  await shoot("form", showing(form, "Ticket 4821"));
  await shoot("settings", showing(form, "Warmth", "Settings"));
  await shoot("answer", showing(review, "Findings"));
  await shoot("steps", showing(review, "One caller.", /Find the callers/));
  await shoot("menu", showing(review, "Rename", "Thread actions"));
  await shoot("running", showing(running, "Then run the tests"));
  await shoot("fallback", showing(fallback, "Version 2.4"));
  await shoot("failed", showing(failed, "401"));
  await shoot("models", showing("new", "Left to the provider", /^Model: /));
  await shoot("list", showing("", "Upgrade the dependencies"));
  await shoot("inbox", showing("inbox", "Totals are rounded"));
  await shoot("providers", showing("providers", "82% used"));
  await shoot("plugins", showing("providers", "Add one with"));
  await shoot("action", showing("providers", "Older than", "Close old tickets"));
  await shoot("provider", showing("providers", "Asks about", "Details"));
  await shoot("endpoint", showing("providers", "Base URL", "Add endpoint"));
  await shoot("usage", showing("usage", "By day"));
  await shoot("missing", showing("threads/none", "no such thread"));
  await scene.kill();
  await shoot("offline", showing("usage", "cannot be reached"));
  await scene.serve();
  await shoot("sign-in", showing("", "Sign in to hostler", "Sign out"));
} finally {
  await scene.close();
  relay.closeAllConnections();
  relay.close();
}
