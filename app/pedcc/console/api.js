// Calls to the public API, with this tab's key and collection.
import { session, visit } from "./state.js";
import { plain } from "./words.js";

const PATIENCE = 60; // seconds of lost requests, while a task is followed

/** JavaScript rounds whole numbers of more than 15 digits, such as shipping codes. These keep their own text. */
export const parseJson = (text) =>
  JSON.parse(text, (_, value, context) =>
    typeof value === "number" && context && Math.abs(value) > Number.MAX_SAFE_INTEGER ? JSON.rawJSON(context.source) : value);

/** XMLHttpRequest, since fetch cannot report the progress of an upload. An answer that is not JSON comes as a Blob. */
export function call(method, path, { query = {}, body, onProgress } = {}) {
  const everywhere = /^(me|admin\/(keys|collections))/.test(path);
  const given = Object.entries({ ...(!everywhere && { collection: session.collection }), ...query }).filter(([, value]) => value != null);
  const request = Object.assign(new XMLHttpRequest(), { responseType: "blob" });
  return new Promise((resolve, reject) => {
    const fail = (detail) => reject(Object.assign(new Error(plain(detail)), { detail, status: request.status }));
    request.open(method, `${path}?${new URLSearchParams(given)}`);
    request.setRequestHeader("Authorization", `Bearer ${session.key}`);
    request.upload.onprogress = (event) => onProgress?.(event.loaded, event.total);
    request.onerror = () => fail("The service does not answer. Check that it is running, and try again.");
    request.onload = async () => {
      const isJson = request.response?.size && request.response.type.includes("json");
      const answer = isJson ? parseJson(await request.response.text()) : request.response;
      if (request.status < 300) return resolve(answer);
      if (request.status === 401 && session.role) dispatchEvent(new Event("key-refused"));
      fail(answer?.detail ?? `The service answered ${request.status}.`);
    };
    request.send(body === undefined || body instanceof FormData || body instanceof Blob ? body : JSON.stringify(body));
  });
}

/** A whole list, or its first `most` items. */
export async function everything(path, query = {}, most = Infinity) {
  const items = [];
  let page = {};
  do {
    page = await call("GET", path, { query: { ...query, limit: Math.min(1000, most - items.length), cursor: page.next } });
    items.push(...page.items);
  } while (page.next && items.length < most);
  return items;
}

export const isRunning = (task) => task.status === "queued" || task.status === "running";

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** Resolves to the ended task, or to nothing once the user has left the page. A lost request says nothing about the task. */
export async function follow(task, onProgress = () => {}, signal = visit()) {
  for (let lost = 0; isRunning(task); ) {
    onProgress(task);
    try {
      task = await call("GET", `tasks/${task.id}`, { query: { wait: 0.5, collection: task.collection } });
      lost = 0;
    } catch (error) {
      if (error.status >= 400 && error.status < 500) throw error;
      if (++lost > PATIENCE) throw new Error(`${error.message} The task may have gone on: History says how it ended.`);
      await pause(1);
    }
    if (signal.aborted) return null;
  }
  return task;
}
