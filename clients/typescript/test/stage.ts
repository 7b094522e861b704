// A real `hostler serve` with a home of its own. The console's tests use it too.
import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { all, Hostler, type NewThread, type Turn } from "../src/index.ts";

export const TOKEN = "made-up-token-0123456789";

export function setting(name: string): string {
  return process.env[name] ?? assert.fail(`${name} is not set; run scripts/test-web`);
}

/** The config's table for the scripted agent. */
export function mockAgent(): string {
  const command = JSON.stringify([setting("HOSTLER_TEST_BINARY"), "mock", "agent"]);
  return `[providers.mock]\nkind = "acp"\ncommand = ${command}\n`;
}

export class Stage {
  readonly root = realpathSync(mkdtempSync(join(homedir(), "stage-")));
  readonly work = join(this.root, "work");
  /** All that hostler gets. */
  readonly env: Record<string, string> = {
    PATH: "/usr/bin:/bin",
    HOME: join(this.root, "home"),
    HOSTLER_HOME: join(this.root, "state"),
    HOSTLER_TOKEN: TOKEN,
    HOSTLER_FIND_SERVERS: "0",
  };
  url = "";
  server: ChildProcess | undefined;
  readonly #children = new Set<ChildProcess>();

  constructor() {
    for (const folder of ["work", "home", "state"]) mkdirSync(join(this.root, folder), 0o700);
  }

  get api(): Hostler {
    return new Hostler({ url: this.url, token: TOKEN });
  }

  write(path: string, content: string, mode = 0o600): void {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), content, { mode });
  }

  /** Runs a command of hostler's to its end, and gives its stdout. */
  async run(...args: string[]): Promise<string> {
    const options = { cwd: this.work, env: this.env };
    const running = promisify(execFile)(setting("HOSTLER_TEST_BINARY"), args, options);
    running.child.stdin?.end();
    return (await running).stdout.trim();
  }

  /** Starts a command of hostler's whose first line is its address. */
  async listen(...args: string[]): Promise<[string, ChildProcess]> {
    const child = spawn(setting("HOSTLER_TEST_BINARY"), args, { cwd: this.work, env: this.env });
    this.#children.add(child);
    let errors = "";
    child.stderr.on("data", (bytes) => {
      errors += bytes;
    });
    for await (const line of createInterface(child.stdout)) return [line, child];
    assert.fail(`hostler ${args[0]} did not start: ${errors}`);
  }

  /** After `kill`, it comes back on the same port. */
  async serve(...flags: string[]): Promise<void> {
    const port = this.url ? new URL(this.url).port : "0";
    [this.url, this.server] = await this.listen("serve", "--port", port, ...flags);
  }

  async kill(): Promise<void> {
    const { server } = this;
    assert(server?.kill("SIGKILL"));
    this.server = undefined;
    await once(server as ChildProcess, "exit");
  }

  /** Begins a thread in the work folder, and gives its id. */
  async begin(input: string, settings: NewThread = {}): Promise<string> {
    const { id } = await this.api.createThread({ cwd: this.work, ...settings });
    await this.api.createTurn(id, { input });
    return id;
  }

  /** Runs a turn to its end. */
  async turn(thread: string, input: string): Promise<Turn> {
    const { turn } = await this.api.createTurn(thread, { input });
    const ended = await this.api.getTurn(thread, turn, { wait: "120s" });
    assert.equal(ended.status, "ended");
    return ended;
  }

  /** Deleting a thread also ends its runner and its agent. */
  async clear(): Promise<void> {
    if (!this.server) await this.serve();
    const threads = all((cursor) => this.api.listThreads({ cursor, archived: "any" }));
    for (const { id } of await Array.fromAsync(threads))
      await this.api.deleteThread(id, { force: true });
  }

  async close(): Promise<void> {
    try {
      await this.clear();
    } finally {
      for (const child of this.#children) child.kill("SIGKILL");
      rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}
