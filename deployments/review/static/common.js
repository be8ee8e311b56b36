// What every page's script uses.

export const root = document.body.dataset.root;
export const find = (selector, within = document) => within.querySelector(selector);
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];
export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The server's response, or an Error with the cause that it gives. `body` is a file, or is sent as JSON. */
export async function request(method, path, body) {
  const json = body !== undefined && !(body instanceof Blob);
  const options = json ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(root + path, { method, ...options }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server failed with status ${response.status}; see its terminal.`);
}

export const requestJson = async (...parameters) => (await request(...parameters)).json();

/** `work`, such that calls never overlap. Those that come while one is under way make one more call. */
export function oneAtATime(work) {
  let busy = false;
  let again = false;
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      busy = false;
    }
  };
}

/** Have a form call `send` with its fields, and show the cause in the form if that fails. */
export function onSubmit(form, send) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = find(".primary", form);
    button.disabled = true;
    find(".error", form).textContent = "";
    await send(Object.fromEntries(new FormData(form))).catch((error) => {
      find(".error", form).textContent = error.message;
    });
    button.disabled = false;
  });
}

/** Call `handle` with the value of `data-NAME` whenever an element that has it is clicked. */
export function onClick(name, handle) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest(`[data-${name}]`);
    if (target) handle(target.getAttribute(`data-${name}`), target);
  });
}

/** Of the buttons that have `data-NAME`, show the one with this value as pressed. */
export function press(name, value) {
  for (const button of findAll(`button[data-${name}]`)) {
    button.setAttribute("aria-pressed", button.dataset[name] === String(value));
  }
}

export function showLocalTimes() {
  for (const time of findAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

onClick("close", (_, button) => button.closest("dialog").close());
