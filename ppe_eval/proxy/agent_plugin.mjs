// Loaded into OpenCode or Pi for one run. It sends their model calls through the proxy, whichever provider they are for.
const { PPE_EVAL_RELAY: relay, PPE_EVAL_RECALL_URL: recallUrl, PPE_EVAL_RECALL_TOKEN: token } = process.env;

function isModelCall(url, input, init) {
  if ((init?.method ?? input.method)?.toUpperCase() !== "POST" || url.href.startsWith(relay)) return false;
  if (url.pathname.endsWith("/messages")) return new Headers(init?.headers ?? input.headers).has("anthropic-version");
  return url.pathname.endsWith("/responses") || url.pathname.endsWith("/chat/completions");
}

export default async function (host) {
  delete process.env[process.env.PPE_EVAL_UNSET]; // it was only for the agent's start
  const direct = globalThis.fetch;
  const relayed = (input, init) => {
    const url = URL.parse(input.url ?? input);
    if (!url || !isModelCall(url, input, init)) return direct(input, init);
    const target = `${relay}/${url.protocol.slice(0, -1)}/${url.host}${url.pathname}${url.search}`;
    return direct(input instanceof Request ? new Request(target, input) : target, init);
  };
  globalThis.fetch = Object.assign(relayed, direct);
  // Only Pi has this. OpenCode is given the server in its settings.
  const headers = { Authorization: `Bearer ${token}` };
  if (recallUrl) host.registerMcpServer?.("ppe", { url: recallUrl, headers, exposure: "direct" });
  return {};
}
