// Times opening and scrolling a thread of 10,000 items. It fails if opening takes a second.
import type { Page } from "playwright-core";
import { Scene } from "./scene.ts";

const ITEMS = 10_000;
const OPENINGS = 5;
const FRAMES = 1200;
const PIXELS_A_FRAME = 60;

const STEPS = [
  "[[think The parser drops the last line when it has no newline.]]",
  "[[say The fix is in `parse`:\n\n```rust\nlet last = text.lines().last()?;\n```\n\nIt **keeps** the line.]]",
  "[[tool 0]]",
];

const at = (figures: number[], share: number) =>
  figures.toSorted((a, b) => a - b)[Math.floor(share * (figures.length - 1))] ?? Number.NaN;

/** From the start of a fresh page's navigation to the frame that has the thread's last words. */
async function open(page: Page, url: string): Promise<number> {
  await page.goto("about:blank");
  await page.goto(url, { waitUntil: "commit" });
  return page.evaluate(async () => {
    const last = () => [...document.querySelectorAll(".message")].at(-1)?.textContent;
    while (last() !== "The end.") await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now();
  });
}

/** The time between frames while scrolling up, which also loads earlier pages. */
function scroll(page: Page): Promise<number[]> {
  return page.locator(".timeline").evaluate(
    async (box, { frames, pixels }) => {
      const times: number[] = [];
      while (times.length <= frames) {
        box.scrollTop -= pixels;
        times.push(await new Promise(requestAnimationFrame));
      }
      return times.slice(1).map((time, index) => time - (times[index] ?? time));
    },
    { frames: FRAMES, pixels: PIXELS_A_FRAME },
  );
}

const scene = new Scene();
await scene.start();
try {
  const page = await scene.open();
  for (const turns of [100, 1]) {
    const { id } = await scene.api.createThread({ provider: "mock" });
    const steps = Array.from(
      { length: ITEMS / turns - 2 },
      (_, step) => STEPS[(step + 1) % STEPS.length],
    );
    const script = `${steps.slice(1).join(" ")} [[think Done.]] [[say The end.]]`;
    for (let turn = 0; turn < turns; turn++) await scene.turn(id, script);
    const openings: number[] = [];
    while (openings.length < OPENINGS)
      openings.push(await open(page, `${scene.url}/#/threads/${id}`));
    const frames = await scroll(page);
    let [items, cursor]: [number, string | undefined] = [0, undefined];
    do {
      const found = await scene.api.getTimeline(id, { limit: 5000, cursor });
      items += found.turns
        .flatMap((turn) => turn.entries)
        .filter((it) => it.type === "item").length;
      cursor = found.next_cursor ?? undefined;
    } while (cursor);
    console.log(
      `${items} items in ${turns} turns: opens in ${at(openings, 0.5).toFixed(0)} ms (slowest ${at(openings, 1).toFixed(0)});`,
      `frames take ${[0.5, 0.95, 0.99].map((share) => at(frames, share).toFixed(0)).join(", ")} ms (median, p95, p99)`,
    );
    if (at(openings, 0.5) >= 1000) process.exitCode = 1;
  }
} finally {
  await scene.close();
}
