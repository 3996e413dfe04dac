// The view's side of MCP Apps: JSON-RPC with the host, over postMessage.

const PROTOCOL_VERSION = "2026-01-26";
const INLINE_HEIGHT = 560;
const METHOD_NOT_FOUND = -32601;

class Host {
  constructor(onResult, onCancel) {
    Object.assign(this, { waiting: new Map(), sent: 0, capabilities: {} });
    window.addEventListener("message", ({ source, data }) => {
      if (source !== window.parent || data?.jsonrpc !== "2.0") return;
      if (!data.method) {
        this.waiting.get(data.id)?.(data);
        this.waiting.delete(data.id);
      } else if (data.method === "ui/notifications/tool-result") onResult(data.params);
      else if (data.method === "ui/notifications/tool-cancelled") onCancel();
      else if (["ping", "ui/resource-teardown"].includes(data.method)) this.send({ id: data.id, result: {} });
      else if ("id" in data) this.send({ id: data.id, error: { code: METHOD_NOT_FOUND, message: "Method not found" } });
    });
  }

  send(message) {
    window.parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }

  request(method, params) {
    return new Promise((resolve, reject) => {
      this.waiting.set(++this.sent, ({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result)));
      this.send({ id: this.sent, method, params });
    });
  }

  async connect() {
    const appInfo = { name: "Roomwright viewer", version: "1" };
    const reply = await this.request("ui/initialize", { appInfo, appCapabilities: {}, protocolVersion: PROTOCOL_VERSION });
    this.capabilities = reply.hostCapabilities;
    this.send({ method: "ui/notifications/initialized" });
    const height = Math.min(INLINE_HEIGHT, reply.hostContext?.containerDimensions?.maxHeight ?? Infinity);
    this.send({ method: "ui/notifications/size-changed", params: { height } });
  }

  // Lets the model know what "this one" means in the user's next message.
  tell(text) {
    if (!this.capabilities.updateModelContext) return;
    this.request("ui/update-model-context", { content: [{ type: "text", text }] }).catch(console.warn);
  }
}
