// Drives the pages of src/browser/pages.rs in Chromium. It reads a JSON list of scenarios on standard input
// and prints their outcomes. tests/suite/rules/browser.rs describes both.
import { execFileSync } from "node:child_process";
import { extname } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { McpUiInitializeRequestSchema } from "@modelcontextprotocol/ext-apps";
import { chromium } from "playwright-core";
import { startNetwork } from "./network.mjs";

const QUIET_MS = 40;
const CONDITION_TIMEOUT_MS = 30_000;
const IDLE_TIMEOUT_MS = 10_000;
const CONTENT_TYPES = { ".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css", ".html": "text/html" };

/** Runs in every frame before its own scripts, and hides the host's echoes from them. */
function instrumentFrame() {
  const scope = globalThis;
  let echoed;
  scope.addEventListener("securitypolicyviolation", (event) =>
    scope.reportViolation({ directive: event.effectiveDirective, url: event.blockedURI }),
  );
  scope.addEventListener("message", (event) => {
    if (!echoed || event.data !== "lint-echo") return;
    event.stopImmediatePropagation();
    echoed();
  });
  scope.echo = () =>
    new Promise((resolve) => {
      echoed = resolve;
      scope.parent.postMessage("lint-echo", "*");
    });
}

/** Records an event of the chat page. The official schema is the oracle for its handshake check. */
function recordEvent({ outcome }, event) {
  if (event.type === "message") outcome.messages.push(event.message);
  if (event.type === "initialized") outcome.initialized = true;
  if (event.type === "initialize") {
    const isValid = McpUiInitializeRequestSchema.safeParse(outcome.messages.at(-1)).success;
    if (isValid !== (event.invalidFields.length === 0)) {
      console.error("The host and the official schema disagree on", outcome.messages.at(-1));
      process.exitCode = 1;
    }
  }
}

function answerRequest({ scenario, outcome }, url) {
  const headers = { "content-type": "text/html; charset=utf-8" };
  if (url.href in scenario.pages) return { headers, body: scenario.pages[url.href] };
  if (url.href === scenario.viewUrl) {
    return { headers: { ...headers, "content-security-policy": scenario.policy }, body: scenario.html };
  }
  outcome.requests.push(url.href);
  if (url.hostname.endsWith(".sandbox.test")) return { status: 404 };
  return {
    headers: { "content-type": CONTENT_TYPES[extname(url.pathname)] ?? "text/plain", "access-control-allow-headers": "*" },
    body: scenario.responses?.[url.href] ?? "",
  };
}

/** Waits until every message has been delivered, no request is open and nothing new happens. */
async function waitUntilIdle(frame, { outcome, pendingRequests }) {
  const deadline = Date.now() + IDLE_TIMEOUT_MS;
  for (let before; before !== JSON.stringify(outcome) || pendingRequests.size > 0; ) {
    if (Date.now() > deadline) throw new Error(`The view never became idle: ${JSON.stringify(outcome)}`);
    before = JSON.stringify(outcome);
    // A view that navigates away takes the pending echo with it.
    await frame.evaluate("echo()").catch(() => {});
    await sleep(QUIET_MS);
  }
}

async function runScenario(page, run) {
  const { scenario, outcome } = run;
  await page.goto(scenario.chatUrl);
  const [view] = page.mainFrame().childFrames().flatMap((frame) => frame.childFrames());
  await waitUntilIdle(view, run);
  for (const selector of scenario.click ?? []) {
    await view.click(selector);
    await waitUntilIdle(view, run);
  }
  if (scenario.forged) {
    await page.evaluate((message) => globalThis.forgeMessage(0, message), scenario.forged);
    await waitUntilIdle(view, run);
  }
  if (scenario.until) {
    // `waitForFunction` polls with `eval`, which the view's policy blocks.
    const timeout = AbortSignal.timeout(CONDITION_TIMEOUT_MS);
    while (!(await view.evaluate(scenario.until))) await sleep(QUIET_MS, undefined, { signal: timeout });
    await waitUntilIdle(view, run);
  }
  outcome.text = await view.evaluate("document.body?.innerText ?? ''");
  outcome.value = await view.evaluate(scenario.read ?? "null");
  await page.goto("about:blank");
}

let run;
const network = await startNetwork((url) => (run ? answerRequest(run, url) : { status: 404 }));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: [
    `--host-resolver-rules=MAP * 127.0.0.1:${network.address().port}`,
    "--no-proxy-server",
    "--ignore-certificate-errors",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--disable-site-isolation-trials",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  ],
});
try {
  const page = await browser.newPage();
  await page.exposeFunction("lintReport", (event) => recordEvent(run, JSON.parse(event)));
  await page.exposeFunction("reportViolation", (violation) => run.outcome.violations.push(violation));
  await page.addInitScript(instrumentFrame);
  page.on("pageerror", (error) => run.outcome.errors.push(error.message));
  page.on("websocket", (socket) => run.requestedUrls.add(socket.url()));
  page.on("request", (request) => {
    run.requestedUrls.add(request.url());
    run.pendingRequests.add(request);
  });
  page.on("response", (response) => run.pendingRequests.delete(response.request()));
  page.on("requestfailed", (request) => run.pendingRequests.delete(request));
  const outcomes = [];
  for (const scenario of await json(process.stdin)) {
    const outcome = { initialized: false, messages: [], violations: [], requests: [], errors: [] };
    run = { scenario, outcome, requestedUrls: new Set(), pendingRequests: new Set() };
    await runScenario(page, run);
    // Chromium makes a few requests of its own, at any time, so the list is copied as it is filtered.
    outcomes.push({ ...outcome, requests: outcome.requests.filter((url) => run.requestedUrls.has(url)) });
  }
  console.log(JSON.stringify(outcomes));
} finally {
  await browser.close();
  network.close();
}
