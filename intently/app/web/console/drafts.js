// Unsaved drafts. They stay in this browser through a reload, a closed tab or an ended session.

/** Two services may share an origin, and two people a browser. The name of a new thing is "". */
const prefix = (setup, kind) => `intently-draft:${JSON.stringify([location.pathname, setup.me.name, kind])}:`;

// Holds the drafts where storage is forbidden or full, for as long as the page is open.
const unstored = new Map();
addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());

export function draftOf(setup, kind, name) {
  const slot = prefix(setup, kind) + name;
  try {
    return unstored.get(slot) ?? JSON.parse(localStorage.getItem(slot));
  } catch {
    return null;
  }
}

/** A draft of null drops the one that is kept. */
export function keepDraft(setup, kind, name, draft) {
  const slot = prefix(setup, kind) + name;
  unstored.delete(slot);
  try {
    if (draft) localStorage.setItem(slot, JSON.stringify(draft));
    else localStorage.removeItem(slot);
  } catch {
    if (draft) unstored.set(slot, draft);
  }
}
