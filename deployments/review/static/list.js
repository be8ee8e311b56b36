// The list: it follows the work in progress, and starts new renders.

import { find, oneAtATime, onClick, onSubmit, request, requestJson, showLocalTimes, sleep } from "./common.js";
import "./entries.js";

/** Replace an element's content with the server's HTML. A link that had the focus keeps it. */
function fill(element, html) {
  const link = element.contains(document.activeElement) && document.activeElement.getAttribute("href");
  element.innerHTML = html;
  if (link) find(`[href="${CSS.escape(link)}"]`, element)?.focus({ preventScroll: true });
}

const refresh = oneAtATime(async () => {
  try {
    const { html, revision } = await requestJson("GET", "/activity");
    fill(find("#activity"), html);
    const choosing = document.activeElement.id === "destination";
    if (String(revision) !== find("[data-revision]").dataset.revision && !choosing) {
      fill(find("#results"), await (await request("GET", `/results${location.search}`)).text());
      showLocalTimes();
    }
  } catch (error) {
    const line = Object.assign(document.createElement("p"), { className: "error", textContent: error.message });
    find("#activity").replaceChildren(line);
  }
});

onClick("new", () => find("#new").showModal());
onSubmit(find("#new form"), async ({ source, destination, ...options }) => {
  await request("POST", "/runs", { source, destination, options });
  find("#new").close();
  refresh();
});
document.addEventListener("change", ({ target }) => target.id === "destination" && location.assign(target.value));

showLocalTimes();
for (;;) {
  if (!document.hidden) await refresh();
  await sleep(2);
}
