// Calls to the public API, with this tab's key and collection.

export const session = {
  key: sessionStorage.getItem("key"),
  collection: localStorage.getItem("collection") ?? "default",
  role: null,
};

export function remember(changes) {
  Object.assign(session, changes);
  if (session.key) sessionStorage.setItem("key", session.key);
  else sessionStorage.removeItem("key");
  localStorage.setItem("collection", session.collection);
}

/** JavaScript rounds whole numbers of more than 15 digits, such as shipping codes. These keep their own text. */
export const parseJson = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && context && Math.abs(value) > Number.MAX_SAFE_INTEGER ? JSON.rawJSON(context.source) : value);

/** XMLHttpRequest, since fetch cannot report the progress of an upload. */
export function call(method, path, { query = {}, body, onProgress } = {}) {
  const everywhere = /^(me|admin\/(keys|collections))/.test(path);
  const parameters = new URLSearchParams(everywhere ? query : { collection: session.collection, ...query });
  const request = new XMLHttpRequest();
  return new Promise((resolve, reject) => {
    const fail = (message) => reject(Object.assign(new Error(message), { status: request.status }));
    request.open(method, `${path}?${parameters}`);
    request.setRequestHeader("Authorization", `Bearer ${session.key}`);
    request.upload.onprogress = (event) => onProgress?.(event.loaded, event.total);
    request.onerror = () => fail("The service does not answer. Check that it is running, and try again.");
    request.onload = () => {
      const isJson = request.response && request.getResponseHeader("Content-Type")?.includes("json");
      const answer = isJson ? parseJson(request.response) : null;
      if (request.status < 300) return resolve(answer);
      if (request.status === 401 && session.role) dispatchEvent(new Event("key-refused"));
      fail(answer?.detail ?? `The service answered ${request.status}.`);
    };
    request.send(body === undefined || body instanceof FormData || body instanceof Blob ? body : JSON.stringify(body));
  });
}

export async function everything(path) {
  const items = [];
  let page = {};
  do {
    page = await call("GET", path, { query: { limit: 1000, ...(page.next && { cursor: page.next }) } });
    items.push(...page.items);
  } while (page.next);
  return items;
}

/** Resolves to the ended task, or to nothing once `wanted()` turns false. */
export async function follow(task, onProgress = () => {}, wanted = () => true) {
  while (task.status === "queued" || task.status === "running") {
    onProgress(task);
    task = await call("GET", `tasks/${task.id}`, { query: { wait: 0.5 } });
    if (!wanted()) return null;
  }
  return task;
}

export const refresh = () => dispatchEvent(new Event("refresh"));
