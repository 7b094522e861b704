#!/usr/bin/env node
// A provider whose every turn has an extension item, a tool, retries, an image and a form.
import { createInterface } from "node:readline";

interface Message {
  id?: number;
  method: string;
  params: { options?: object; values?: object; action?: { values: { days: number } } };
}

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAKAAAABAAQMAAACnRe7sAAAABlBMVEXp9PEPa1z4ypxUAAAAJElEQVR42mNgGFbg////w10QJDDMBWECw1gQWWCYCqILDEtBAMjm7SFsrggIAAAAAElFTkSuQmCC";
const FORM = {
  type: "object",
  required: ["owner"],
  properties: {
    owner: { type: "string", title: "Owner", description: "The team that takes it" },
    priority: { type: "string", title: "Priority", enum: ["low", "high"], default: "low" },
    hours: { type: "integer", title: "Hours", minimum: 1 },
    notify: { type: "boolean", title: "Tell the reporter" },
  },
};
const choices = ["brief", "thorough"].map((value) => ({ value, label: value, tone: "neutral" }));
const OPTIONS = [
  {
    id: "style",
    label: "Style",
    kind: "select",
    choices,
    default: "brief",
    placement: "composer",
    pinned: true,
  },
  { id: "rush", label: "Rush", kind: "toggle", placement: "header", pinned: true },
  { id: "warmth", label: "Warmth", kind: "slider", placement: "settings" },
].map((option) => ({ ...option, tone: option.id === "rush" ? "warning" : "neutral" }));

const inHours = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString();
const send = (message: object) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const report = (method: string, params: object) => send({ method, params });

let options: object | undefined;
for await (const line of createInterface(process.stdin)) {
  const { id, method, params }: Message = JSON.parse(line);
  if (method === "initialize") {
    send({ id, result: { version: 1 } });
  } else if (method === "models") {
    send({
      id,
      result: { models: [{ id: "desk-1", label: "Desk One", default: true, options: OPTIONS }] },
    });
  } else if (method === "limits") {
    const windows = [
      { id: "short", label: "5 hours", used_percent: 82, resets_at: inHours(2.5) },
      { id: "long", label: "Week", used_percent: 37, resets_at: inHours(100) },
    ];
    send({ id, result: { windows } });
  } else if (method === "action") {
    send({
      id,
      result: { message: `Closed those older than ${params.action?.values.days} days.` },
    });
  } else if (method === "open") {
    options = params.options;
    report("opened", { native_id: "desk" });
  } else if (method === "prompt") {
    for (const attempt of [1, 2, 3])
      report("notice", { code: "retry", message: `the desk is busy (${attempt})` });
    const done = { status: "completed" };
    const ticket = {
      extension: "desk/ticket",
      title: "Ticket 4821",
      detail: "Checkout fails on Sundays",
      data: {},
    };
    report("item", { key: "ticket", kind: "extension", ...ticket, ...done });
    report("item", { key: "new", kind: "tool", title: "look_up", ...done });
    report("image", { media_type: "image/png", base64: PNG });
    report("state", { kind: "desk/queue", title: "Support queue", detail: "12 open", data: {} });
    report("ask", { key: "form", kind: "form", reason: "Who takes the ticket?", schema: FORM });
  } else if (method === "reply") {
    report("text", {
      key: "answer",
      text: `\`${JSON.stringify({ values: params.values, options })}\``,
    });
    report("turn_ended", { outcome: "completed" });
  } else if (method === "cancel") {
    report("turn_ended", { outcome: "cancelled" });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "unknown method" } });
  }
}
