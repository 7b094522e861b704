import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { all, type Event, Hostler, HostlerError } from "../src/index.ts";
import { SseParser } from "../src/sse.ts";
import { mockAgent, Stage, TOKEN } from "./stage.ts";

const stage = new Stage();
stage.write("state/config.toml", `default_provider = "mock"\n${mockAgent()}`);
before(() => stage.serve());
after(() => stage.close());

const refused = (status: number, code: string) => (error: unknown) => {
  assert(error instanceof HostlerError, String(error));
  assert.deepEqual([error.status, error.code], [status, code]);
  return true;
};

test("events come once each when the server is killed in mid-stream and with an approval open", async () => {
  const { api } = stage;
  const id = await stage.begin("[[stream 200 5]] [[ask make]]");
  const seen: Event[] = [];
  const restarts: Promise<void>[] = [];
  let connections = 0;
  for await (const event of api.events(id, { onConnect: () => connections++ })) {
    seen.push(event);
    if (event.type === "item.delta" && restarts.length === 0) {
      await stage.kill();
      // The iterator meets a closed port first.
      restarts.push(stage.serve());
    } else if (event.type === "request.opened") {
      await restarts[0];
      await stage.kill();
      await stage.serve();
      await api.answerRequest(id, event.request.id, { decision: "allow" });
    } else if (event.type === "turn.ended") {
      assert.equal(event.text, "permission: allow");
      break;
    }
  }
  assert(connections >= 2);
  assert.deepEqual(seen, await Array.fromAsync(api.events(id, { follow: false })));
});

test("events can be filtered, and begin after a number", async () => {
  const { id } = await stage.api.createThread();
  const first = await stage.turn(id, "[[say one]]");
  const second = await stage.turn(id, "[[say two]]");
  const texts = async (after: number) => {
    const events = stage.api.events(id, { after, types: ["turn.ended"], follow: false });
    return Array.fromAsync(events, (event) => event.type === "turn.ended" && event.text);
  };
  assert.deepEqual([await texts(first.seq), await texts(second.seq)], [["one", "two"], ["two"]]);
});

test("statuses begin with a snapshot again after a restart", async () => {
  const statuses = stage.api.statuses();
  assert.equal((await statuses.next()).value?.type, "snapshot");
  await stage.kill();
  await stage.serve();
  const { id } = await stage.api.createThread();
  for await (const event of statuses) {
    if (event.type !== "snapshot") continue;
    assert(event.threads.some((thread) => thread.id === id));
    break;
  }
});

test("a server that has fallen silent counts as lost", async () => {
  const { id } = await stage.api.createThread();
  const causes: string[] = [];
  const onDisconnect = (cause: unknown) => {
    causes.push(String(cause));
    stage.server?.kill("SIGCONT");
  };
  const events = stage.api.events(id, { silenceLimit: 500, onDisconnect });
  await events.next();
  stage.server?.kill("SIGSTOP");
  const [{ value }] = await Promise.all([
    events.next(),
    stage.api.updateThread(id, { title: "Back" }),
  ]);
  await events.return();
  assert.equal(value?.type, "thread.updated");
  assert.match(causes[0] ?? "", /silent/);
});

test("an iterator ends on a refusal, on an abort, and when it has tried long enough", async () => {
  const { api, url } = stage;
  const { id } = await api.createThread();
  const stranger = new Hostler({ url, token: "wrong" });
  await assert.rejects(stranger.events(id).next(), refused(401, "unauthorized"));

  const stop = new AbortController();
  const aborted = api.events(id, {
    after: 1000,
    signal: stop.signal,
    onConnect: () => stop.abort("enough"),
  });
  await assert.rejects(aborted.next(), (reason) => reason === "enough");

  const orphaned = api.events(id);
  await orphaned.next();
  await api.deleteThread(id);
  await assert.rejects(orphaned.next(), refused(404, "thread_not_found"));

  await stage.kill();
  await assert.rejects(api.statuses({ giveUpAfter: 200 }).next(), /fetch failed/);
  await stage.serve();
});

test("any text stays a value in paths and queries, and lists are paged", async () => {
  const { api } = stage;
  const team = "a&b=c #ü/?%";
  const made: string[] = [];
  for (const _ of [1, 2, 3]) made.push((await api.createThread({ metadata: { team } })).id);
  const found = all((cursor) => api.listThreads({ metadata: [`team=${team}`], limit: 2, cursor }));
  assert.deepEqual((await Array.fromAsync(found, (thread) => thread.id)).sort(), made.sort());
  await assert.rejects(api.getThread(`${made[0]}/timeline`), refused(404, "thread_not_found"));
  assert.throws(() => api.getThread(".."), /not an id/);
});

test("a key makes a turn once, and an upload comes back byte for byte", async () => {
  // As a token file has it.
  const api = new Hostler({ url: `${stage.url}/`, token: `${TOKEN}\r\n` });
  const { id } = await api.createThread();
  const bytes = new TextEncoder().encode("café\r\n");
  const upload = await api.uploadFile(id, bytes, { name: "my notes.txt" });
  const send = () =>
    api.createTurn(
      id,
      {
        input: [
          { type: "text", text: "Read it" },
          { type: "upload", id: upload.id },
        ],
      },
      { idempotencyKey: "once" },
    );
  const { turn } = await send();
  assert.equal((await send()).turn, turn);
  await api.getTurn(id, turn, { wait: "60s" });
  const { turns } = await api.getTimeline(id);
  const [attached] = turns
    .flatMap((it) => it.entries)
    .flatMap((it) => (it.type === "item" && it.item.attachments) || []);
  assert.equal(turns.length, 1);
  assert.deepEqual(await (await api.getBlob(id, attached?.blob.id ?? "none")).bytes(), bytes);
});

test("the example runs a turn on the built package", async () => {
  const example = fileURLToPath(new URL("../examples/approve.ts", import.meta.url));
  const env = { HOSTLER_URL: stage.url, HOSTLER_TOKEN: TOKEN };
  const args = [example, "[[ask ls /]] [[ask rm notes]]"];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: stage.work, env });
  assert.match(stdout, /permission: allow.*permission: reject\n\[completed\]/s);
});

test("messages are the same however the bytes are cut", () => {
  const bytes = new TextEncoder().encode(
    ": hi\n\nid: 1\ndata: é😀\n\ndata:a\r\ndata: b\r\n\r\ndata: torn",
  );
  for (let size = 1; size <= bytes.length; size++) {
    const parser = new SseParser();
    const messages: string[] = [];
    for (let at = 0; at < bytes.length; at += size)
      messages.push(...parser.push(bytes.subarray(at, at + size)));
    assert.deepEqual(messages, ["é😀", "a\nb"]);
  }
});
