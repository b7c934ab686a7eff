// Stands between `--browser` and Chromium, as the control of the isolation tests.
//
//   node intercept.mjs guarded|unguarded OUTPUT_DIRECTORY CHROMIUM_FLAGS...
//
// Both modes send downloads and a network log to OUTPUT_DIRECTORY. `unguarded` removes each guard, for loopback only.
import { spawn } from "node:child_process";
import { Socket } from "node:net";

const NETWORK_FLAG = /^--(host-resolver-rules|proxy-|(force-)?webrtc-ip-handling-policy)/;
const LOOPBACK_ONLY_FLAGS = [
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost",
  "--no-proxy-server",
];

const [mode, outputDirectory, ...flags] = process.argv.slice(2);
const isGuarded = mode === "guarded";
const loopbackRequestIds = new Set();

function rewriteCommand(command) {
  const { method, params } = command;
  if (method === "Browser.setDownloadBehavior") {
    Object.assign(params, { downloadPath: outputDirectory }, isGuarded ? {} : { behavior: "allow" });
  }
  // A separate browser context neither prefetches nor preconnects.
  if (!isGuarded && method !== "Target.disposeBrowserContext") delete params.browserContextId;
  if (!isGuarded && loopbackRequestIds.has(params.requestId)) {
    return { ...command, method: "Fetch.continueRequest", params: { requestId: params.requestId } };
  }
  return command;
}

function recordRequest(event) {
  const isLoopback = event.method === "Fetch.requestPaused" && event.params.request.url.startsWith("http://127.0.0.1:");
  if (isLoopback) loopbackRequestIds.add(event.params.requestId);
  return event;
}

function forwardMessages(input, output, transform) {
  let buffer = "";
  input.setEncoding("utf8").on("data", (chunk) => {
    const frames = (buffer + chunk).split("\0");
    buffer = frames.pop();
    for (const frame of frames) output.write(`${JSON.stringify(transform(JSON.parse(frame)))}\0`);
  });
  input.on("end", () => output.end());
  output.on("error", () => {});
}

// Chromium's own checks of connections to loopback would hide a missing guard.
const browserFlags = [
  ...flags.map((flag) => flag.replace(/^--disable-features=/, "$&LocalNetworkAccessChecks,")),
  "--allow-loopback-in-peer-connection",
  `--log-net-log=${outputDirectory}/net-log.json`,
];
const browser = spawn(
  "chromium",
  isGuarded ? browserFlags : [...browserFlags.filter((flag) => !NETWORK_FLAG.test(flag)), ...LOOPBACK_ONLY_FLAGS],
  { stdio: ["ignore", "ignore", "inherit", "pipe", "pipe"] },
);
forwardMessages(new Socket({ fd: 3, writable: false }), browser.stdio[3], rewriteCommand);
forwardMessages(browser.stdio[4], new Socket({ fd: 4, readable: false }), recordRequest);
