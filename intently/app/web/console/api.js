// Calls to the service, and who makes them. Paths are relative, since a proxy may add a prefix.

// Two services may share an origin, each under its own prefix.
const SLOT = `intently-key:${location.pathname}`;
const PATIENCE_MS = 30_000;
const AWAY_MS = 60_000;
const ROLES = ["viewer", "merchandiser", "admin"];
const KEY_HOLDER = { name: "secret key", role: "admin" };

/** The key lasts as long as the tab, or only as long as the page where storage is forbidden. */
function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

// The secret key, if someone signed in with that. A person's session is a cookie that no script sees.
let key = stored((storage) => storage.getItem(SLOT));
let me = null;
let askToSignIn;
let asking = null;
let signIns = 0;

// Panels refresh themselves, which must not keep an unattended session alive.
let lastInput = Date.now();
for (const type of ["pointerdown", "pointermove", "keydown", "wheel"]) {
  addEventListener(type, () => (lastInput = Date.now()), { capture: true, passive: true });
}

/** Whether whoever is signed in has this role, or a higher one. */
export const can = (role) => ROLES.indexOf(me?.role) >= ROLES.indexOf(role);
export const usesKey = () => Boolean(key);

function keepKey(given) {
  key = given;
  stored((storage) => (given ? storage.setItem(SLOT, given) : storage.removeItem(SLOT)));
}

/** Loading the page again drops everything that it showed, so nothing more may happen on it. */
function startAfresh() {
  location.reload();
  return new Promise(() => {});
}

/** Notes who is signed in. What the page holds was fetched for them, and is for nobody else. */
export async function become(person) {
  if (me && (me.name !== person.name || me.role !== person.role)) await startAfresh();
  me = person;
}

/** `ask(again)` is called when a call finds nobody signed in, and resolves once someone is. */
export function whenSignedOut(ask) {
  askToSignIn = ask;
}

export async function signIn(name, password) {
  const response = await accepted(await send("console", { json: { name, password } }));
  keepKey(null);
  signIns++;
  await become(await response.json());
}

export async function signInWithKey(given) {
  const response = /^[ -~]+$/.test(given) && (await send("console", {}, given));
  if (!response || response.status === 401) throw new Error("That is not the secret key.");
  await accepted(response);
  keepKey(given);
  signIns++;
  await become(KEY_HOLDER);
}

/** Fails if the session could not be ended, so that nobody walks away from one that holds. */
export async function signOut() {
  const ending = send("console", { method: "DELETE" }).then(accepted);
  await (key ? ending.catch(() => {}) : ending);
  keepKey(null);
  await startAfresh();
}

/** A new password ends every session, so this browser gets a new one before other calls go on. */
export async function changePassword(current_password, new_password) {
  await call("console/password", { method: "PUT", json: { current_password, new_password } });
  await (asking ??= signIn(me.name, new_password).finally(() => (asking = null)));
}

function send(path, { json, headers, ...options }, bearer) {
  return fetch(path, {
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...(json && { method: "POST", body: JSON.stringify(json) }),
    ...options,
    cache: "no-store",
    headers: {
      ...headers,
      "X-Intently": Date.now() - lastInput > AWAY_MS ? "idle" : "1",
      ...(bearer && { Authorization: `Bearer ${bearer}` }),
    },
  }).catch(() => {
    throw new Error("Intently does not answer.");
  });
}

async function accepted(response) {
  if (response.ok) return response;
  const { status } = response;
  const problem = await response.json().catch(() => ({}));
  const error = new Error(problem.detail ?? `The request failed with status ${status}.`);
  throw Object.assign(error, { status, errors: problem.errors ?? [] });
}

/**
 * The response, or an Error with the problem's detail, `status` and `errors`. The option `json`
 * posts a body. If the session has ended, the call waits for a new one, so no draft is lost.
 */
export async function call(path, options = {}) {
  for (;;) {
    const before = signIns;
    const response = await send(path, options, key);
    // No session can be checked while the database is down, but the secret key can.
    const needsKey = response.status === 503 && !me && !key;
    if (response.status !== 401 && !needsKey) return accepted(response);
    if (signIns !== before) continue;
    keepKey(null); // the keys were changed
    await (asking ??= askToSignIn(Boolean(me)).finally(() => (asking = null)));
  }
}

export async function api(path, options) {
  const response = await call(path, options);
  return response.status === 204 ? null : response.json();
}

export async function download(path, name) {
  const href = URL.createObjectURL(await (await call(path, { signal: null })).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
