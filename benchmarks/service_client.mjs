// A design session through the official TypeScript client. Run by service_clients.py, which sets SERVER and ERA.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const server = JSON.parse(process.env.SERVER);
const modern = process.env.ERA === "modern";
const versionNegotiation = { mode: modern ? { pin: "2026-07-28" } : "legacy" };
const client = new Client({ name: "check", version: "1" }, { versionNegotiation });
await client.connect(
  server.url ? new StreamableHTTPClientTransport(new URL(server.url)) : new StdioClientTransport(server),
);
assert.equal(client.getNegotiatedProtocolVersion() >= "2026", modern);

const scene = `den_${process.pid}`;
const send = (name, rest, options) => client.callTool({ name, arguments: { scene, ...rest } }, options);
async function call(name, rest) {
  const result = await send(name, rest, { timeout: 300_000 });
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  return result.structuredContent;
}

assert.equal((await client.listTools()).tools[0].name, "create_scene");
const prompt = await client.getPrompt({ name: "design_room", arguments: { request: "A den" } });
assert.match(prompt.messages[0].content.text, /A den/);
await call("create_scene", { size: [4, 3] });
await call("add_objects", { objects: [{ id: "sofa", category: "sofa", label: "canapé 🛋" }] });
await call("add_relation", { relations: [{ kind: "against_wall", source: "sofa", target: "north" }] });
assert.equal((await call("optimize_layout")).status, "solved");
assert.equal((await send("render_scene")).content[0].mimeType, "image/png");
assert.equal((await send("edit_room", { hieght: 3 })).isError, true);
const { contents } = await client.readResource({ uri: `roomwright://scenes/${scene}/scene.json` });
assert.equal(JSON.parse(contents[0].text).objects[0].label, "canapé 🛋");

const stop = new AbortController();
const slow = { method: "paper", fresh: true };
await assert.rejects(send("optimize_layout", slow, { signal: stop.signal, onprogress: () => stop.abort() }));
assert.ok(stop.signal.aborted, "progress was heard");
assert.equal((await call("edit_room", { height: 3 })).revision, 5);
await client.close();
