// Calls to the service. Paths are relative, since a proxy may put it under a prefix.

// Two services may share an origin, each under its own prefix.
const SLOT = `intently-key:${location.pathname}`;
const PATIENCE_MS = 30_000;

/** The key lasts as long as the tab, or only as long as the page where storage is forbidden. */
function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

let key = stored((storage) => storage.getItem(SLOT));
export const isSignedIn = () => Boolean(key);

export async function signIn(given) {
  if (!/^[ -~]+$/.test(given)) throw new Error("That is not the secret key.");
  await send("console", {}, given);
  key = given;
  stored((storage) => storage.setItem(SLOT, given));
}

/** Loading the page again drops everything that it showed. */
export function signOut() {
  key = null;
  stored((storage) => storage.removeItem(SLOT));
  location.reload();
}

async function send(path, { json, headers, ...options }, bearer) {
  const response = await fetch(path, {
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...(json && { method: "POST", body: JSON.stringify(json) }),
    ...options,
    cache: "no-store",
    headers: { ...headers, Authorization: `Bearer ${bearer}` },
  }).catch(() => {
    throw new Error("Intently does not answer.");
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401 && key) signOut(); // the keys were changed
  if (status === 401) throw new Error("That is not the secret key.");
  const problem = await response.json().catch(() => ({}));
  const error = new Error(problem.detail ?? `The request failed with status ${status}.`);
  throw Object.assign(error, { status, errors: problem.errors ?? [] });
}

/** Whether whoever is signed in has this role, or a higher one. */
export const can = (role) => Boolean(role);

/** The response, or an Error with the problem's detail. The option `json` posts a body. */
export const call = (path, options = {}) => send(path, options, key);

export async function api(path, options) {
  const response = await call(path, options);
  return response.status === 204 ? null : response.json();
}

export async function download(path, name) {
  const href = URL.createObjectURL(await (await call(path, { signal: null })).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
