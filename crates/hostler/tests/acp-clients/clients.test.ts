// Real ACP clients on `hostler acp`, with the real Codex behind it. scripts/test-acp-clients runs this, sealed.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { type TestContext, test } from "node:test";
import { promisify } from "node:util";
import * as acp from "@agentclientprotocol/sdk";
import schema from "@agentclientprotocol/sdk/schema/v1/schema.json" with { type: "json" };
import { Ajv2020 } from "ajv/dist/2020.js";

const hostler = process.env.HOSTLER_TEST_PROGRAM ?? assert.fail("run scripts/test-acp-clients");
const acpx = join(import.meta.dirname, "node_modules/.bin/acpx");
const { agent, client } = acp.methods;
const patience = { timeout: 120_000 };

interface World {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** Codex, the default, and `bare`, an endpoint, both on a scripted model. */
async function makeWorld(t: TestContext): Promise<World> {
  const home = mkdtempSync(join(homedir(), "world-"));
  const cwd = join(home, "work");
  const env = { PATH: process.env.PATH, HOME: home, HOSTLER_HOME: home, HOSTLER_FIND_SERVERS: "0" };
  const model = spawn(hostler, ["mock"], { env, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => model.kill());
  const [url] = await once(createInterface(model.stdout), "line");
  const endpoint = `base_url = "${url}/v1"\nmodels = ["one", "two"]`;
  const config = `default_provider = "codex"
idle_timeout = "5s"
[providers.codex]
${endpoint}
[providers.bare]
kind = "openai-chat"
context_window = 100000
${endpoint}`;
  writeFileSync(join(home, "config.toml"), config);
  mkdirSync(cwd);
  return { cwd, env };
}

const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(schema, "acp");

/** The SDK mends much of what it reads, so the lines themselves are held to the protocol's schema. */
function assertConforms(sent: Map<unknown, string>, line: string): void {
  const message = JSON.parse(line);
  const method = message.method ?? sent.get(message.id);
  const isFor = ([name, type]: [string, object]): boolean =>
    "x-method" in type &&
    type["x-method"] === method &&
    name.endsWith("Response") === !message.method;
  const name = message.error ? "Error" : Object.entries(schema.$defs).find(isFor)?.[0];
  const body = message.params ?? message.result ?? message.error;
  assert.ok(ajv.validate(`acp#/$defs/${name}`, body), `${line}\n${ajv.errorsText()}`);
}

/** Runs `work` as the SDK's client of a new `hostler acp`, and gives the updates that came. */
async function withSdk(
  world: World,
  app: ReturnType<typeof acp.client>,
  work: (peer: acp.ClientContext) => Promise<void>,
): Promise<acp.SessionUpdate[]> {
  const child = spawn(hostler, ["acp"], { ...world, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "close");
  const sent = new Map<unknown, string>();
  const updates: acp.SessionUpdate[] = [];
  // The SDK cancels its stream when it is done, and the copy is read to the end.
  const [output, copy] = (Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>).tee();
  const written = new Response(copy).text();
  const wire = acp.ndJsonStream(Writable.toWeb(child.stdin), output);
  const tap = new TransformStream<acp.AnyMessage, acp.AnyMessage>({
    transform(message, onward): void {
      if ("id" in message && "method" in message) sent.set(message.id, message.method);
      onward.enqueue(message);
    },
  });
  tap.readable.pipeTo(wire.writable).catch(() => child.kill());
  app.onNotification(client.session.update, ({ params }) => void updates.push(params.update));
  try {
    await app.connectWith({ readable: wire.readable, writable: tap.writable }, async (peer) => {
      const clientCapabilities = { elicitation: { form: {} }, session: { notices: {} } };
      await peer.request(agent.initialize, {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities,
      });
      await work(peer);
    });
  } finally {
    child.stdin.end();
  }
  assert.deepEqual(await exited, [0, null]);
  for (const line of (await written).trim().split("\n")) assertConforms(sent, line);
  return updates;
}

function allowOnce({ options }: acp.RequestPermissionRequest): acp.RequestPermissionResponse {
  const option =
    options.find(({ kind }) => kind === "allow_once") ?? assert.fail("no way to allow");
  return { outcome: { outcome: "selected", optionId: option.optionId } };
}

function said(updates: acp.SessionUpdate[]): string {
  const text = (update: acp.SessionUpdate): string =>
    update.sessionUpdate === "agent_message_chunk" && update.content.type === "text"
      ? update.content.text
      : "";
  return updates.map(text).join("");
}

async function complete(peer: acp.ClientContext, sessionId: string, text: string): Promise<void> {
  const { stopReason } = await peer.request(agent.session.prompt, {
    sessionId,
    prompt: [{ type: "text", text }],
  });
  assert.equal(stopReason, "end_turn");
}

test("the SDK runs a turn with an approval, then lists and loads it", patience, async (t) => {
  const world = await makeWorld(t);
  const file = join(world.cwd, "ran");
  const workspace: acp.NewSessionRequest = { cwd: world.cwd, mcpServers: [] };
  const asked: unknown[] = [];
  const app = acp.client().onRequest(client.session.requestPermission, ({ params }) => {
    asked.push([params.toolCall.rawInput, existsSync(file)]);
    return allowOnce(params);
  });
  const live = await withSdk(world, app, async (peer) => {
    const { sessionId } = await peer.request(agent.session.new, workspace);
    await complete(
      peer,
      sessionId,
      "MARK-sdk [[think First]] [[shell echo once >> ran]] [[say All done]]",
    );
  });
  assert.deepEqual(asked, [[{ command: "echo once >> ran" }, false]]);
  assert.deepEqual([readFileSync(file, "utf8"), said(live)], ["once\n", "All done"]);

  const later = await withSdk(world, acp.client(), async (peer) => {
    const { sessions } = await peer.request(agent.session.list, { cwd: world.cwd });
    const sessionId = sessions[0]?.sessionId ?? assert.fail("no session is listed");
    await peer.request(agent.session.load, { sessionId, ...workspace });
    await peer.request(agent.session.setConfigOption, {
      sessionId,
      configId: "provider",
      value: "bare",
    });
    await complete(peer, sessionId, "[[recall]]");
    await peer.request(agent.session.close, { sessionId });
  });
  assert.equal(said(later), "All doneMARK-sdk");
});

test(
  "the SDK gets questions, plans, diffs and errors in the protocol's shapes",
  patience,
  async (t) => {
    const world = await makeWorld(t);
    const app = acp
      .client()
      .onRequest(client.session.requestPermission, ({ params }) => allowOnce(params))
      .onRequest(client.elicitation.create, () => ({ action: "accept", content: { q1: "blue" } }));
    const updates = await withSdk(world, app, async (peer) => {
      const { sessionId } = await peer.request(agent.session.new, {
        cwd: world.cwd,
        mcpServers: [],
      });
      await peer.request(agent.session.setConfigOption, {
        sessionId,
        configId: "provider",
        value: "bare",
      });
      await peer.request(agent.session.setMode, { sessionId, modeId: "plan" });
      const steps = [
        '[[tool propose_plan {"plan": "Ask"}]]',
        '[[tool set_todos {"todos": [{"text": "Ask", "status": "pending"}] }]]',
        "[[write new.txt hello]]",
        '[[tool ask_user {"question": "Colour?", "options": ["red", "blue"] }]]',
      ];
      await complete(peer, sessionId, steps.join(" "));
      await assert.rejects(complete(peer, sessionId, "[[status 401]]"), { code: -32000 });
    });
    assert.match(said(updates), /blue/);
    assert.equal(readFileSync(join(world.cwd, "new.txt"), "utf8"), "hello");
    const kinds = new Set<string>(updates.map((update) => update.sessionUpdate));
    const wanted = [
      "plan",
      "usage_update",
      "current_mode_update",
      "config_option_update",
      "session_info_update",
    ];
    assert.deepEqual(
      wanted.filter((kind) => !kinds.has(kind)),
      [],
    );
  },
);

async function runAcpx(world: World, ...args: string[]): Promise<string> {
  const flags = ["--agent", `'${hostler}' acp`, "--format", "quiet", "--ttl", "100"];
  const running = promisify(execFile)(acpx, [...flags, ...args], world);
  running.child.stdin?.end();
  return (await running).stdout.trim();
}

test("acpx runs a turn with an approval, and one with a denial", patience, async (t) => {
  const world = await makeWorld(t);
  const prompt = "[[shell echo once >> ran]] [[say All done]]";
  await assert.rejects(runAcpx(world, "--deny-all", "exec", prompt), { code: 5 });
  assert.ok(!existsSync(join(world.cwd, "ran")));
  assert.equal(await runAcpx(world, "--approve-all", "--model", "two", "exec", prompt), "All done");
  assert.equal(readFileSync(join(world.cwd, "ran"), "utf8"), "once\n");
  const { stdout } = await promisify(execFile)(hostler, ["show", "--json", "last"], world);
  assert.equal(JSON.parse(stdout).model, "two");
});

test("acpx keeps a session across processes, and changes its provider", patience, async (t) => {
  const world = await makeWorld(t);
  await runAcpx(world, "sessions", "new");
  await runAcpx(world, "set", "provider", "bare");
  assert.equal(await runAcpx(world, "prompt", "MARK-acpx [[say Noted]]"), "Noted");
  assert.equal(await runAcpx(world, "prompt", "[[recall]]"), "MARK-acpx");
  await runAcpx(world, "sessions", "close");
  const { stdout } = await promisify(execFile)(hostler, ["threads", "--json"], world);
  const threads: { provider: string; turns: number }[] = JSON.parse(stdout);
  assert.deepEqual(
    threads.map(({ provider, turns }) => [provider, turns]),
    [["bare", 2]],
  );
});
