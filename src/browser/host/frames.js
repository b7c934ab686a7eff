// The frames of the chat page.

/** The sandbox proxy relays messages between the chat page and the view. */
export function startProxy() {
  addEventListener("message", ({ source, data }) => {
    if (source === parent) frames[0].postMessage(data, "*");
    else if (source === frames[0]) parent.postMessage(data, "*");
  });
}

/** Another app in the same chat, which posts the chat page's messages directly to the view. */
export function startOtherApp() {
  addEventListener("message", ({ source, data, ports }) => {
    if (source !== parent) return;
    parent.frames[0].frames[0].postMessage(data, "*");
    ports[0].postMessage(null);
  });
}
