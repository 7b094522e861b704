// Times opening and scrolling a thread of 10,000 items. It fails if opening takes a second.
import type { Page } from "playwright-core";
import { Scene } from "./scene.ts";

const ITEMS = 10_000;
const OPENINGS = 5;
const FRAMES = 600;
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

/** A result, and the processor time of the page's main thread, which other programs hardly change. */
async function costed<T>(page: Page, work: () => Promise<T>): Promise<[T, number]> {
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const result = await work();
  const { metrics } = await tools.send("Performance.getMetrics");
  await tools.detach();
  return [result, 1000 * (metrics.find((it) => it.name === "TaskDuration")?.value ?? Number.NaN)];
}

const scene = new Scene();
await scene.start();
try {
  const page = await scene.open();
  // The short thread shows what any opening costs.
  for (const [turns, length] of [
    [1, 10],
    [100, ITEMS / 100],
    [1, ITEMS],
  ] as const) {
    const { id } = await scene.api.createThread({ provider: "mock" });
    const steps = Array.from({ length: length - 2 }, (_, step) => STEPS[(step + 1) % STEPS.length]);
    const script = `${steps.slice(1).join(" ")} [[think Done.]] [[say The end.]]`;
    for (let turn = 0; turn < turns; turn++) await scene.turn(id, script);
    const openings: number[] = [];
    const costs: number[] = [];
    while (openings.length < OPENINGS) {
      const [time, cost] = await costed(page, () => open(page, `${scene.url}/#/threads/${id}`));
      openings.push(time);
      costs.push(cost);
    }
    const [frames, scrolling] =
      length * turns < ITEMS ? [[], 0] : await costed(page, () => scroll(page));
    let [items, cursor]: [number, string | undefined] = [0, undefined];
    do {
      const found = await scene.api.getTimeline(id, { limit: 5000, cursor });
      items += found.turns
        .flatMap((turn) => turn.entries)
        .filter((it) => it.type === "item").length;
      cursor = found.next_cursor ?? undefined;
    } while (cursor);
    const ms = (figures: number[], share: number) => at(figures, share).toFixed(0);
    console.log(`${items} items in ${turns} turns`);
    console.log(
      `  opens in ${ms(openings, 0.5)} ms (slowest ${ms(openings, 1)}), with ${ms(costs, 0.5)} ms of the main thread`,
    );
    if (frames.length > 0) {
      const times = `${ms(frames, 0.5)} ms (p95 ${ms(frames, 0.95)}, p99 ${ms(frames, 0.99)})`;
      console.log(
        `  a frame takes ${times}, with ${(scrolling / FRAMES).toFixed(1)} ms of the main thread`,
      );
    }
    if (at(openings, 0.5) >= 1000) process.exitCode = 1;
  }
} finally {
  await scene.close();
}
