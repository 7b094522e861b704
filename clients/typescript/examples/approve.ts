// Runs one turn in this folder, prints the answer as it comes, and allows only `echo` and `ls`.
//
//   HOSTLER_TOKEN=… [HOSTLER_URL=…] node approve.ts "What is in this folder?"
import { Hostler } from "hostler";

const { HOSTLER_URL: url, HOSTLER_TOKEN: token = "" } = process.env;
const hostler = new Hostler({ url, token });

const { id } = await hostler.createThread({ cwd: process.cwd() });
const { turn, seq } = await hostler.createTurn(id, { input: process.argv[2] ?? "Say hello." });

// If the server restarts meanwhile, the loop goes on where it was.
for await (const event of hostler.events(id, { after: seq })) {
  if (event.type === "item.delta" && event.kind === "message") {
    process.stdout.write(event.text);
  } else if (event.type === "request.opened") {
    const { id: request, kind, action } = event.request;
    const isHarmless = /^(echo|ls)( [\w ./-]*)?$/.test(action?.command ?? "");
    const refusal = kind === "question" || kind === "form" ? "dismiss" : "deny";
    await hostler.answerRequest(id, request, { decision: isHarmless ? "allow" : refusal });
  } else if (event.type === "turn.ended" && event.turn === turn) {
    console.log(`\n[${event.outcome}]`, event.error?.message ?? "");
    process.exitCode = event.outcome === "completed" ? 0 : 1;
    break;
  }
}
