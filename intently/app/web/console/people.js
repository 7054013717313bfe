// Who may sign in, and as what. For admins.

import { attempt, button, confirmed } from "./actions.js";
import { api, usesKey } from "./api.js";
import { choice, labelled } from "./controls.js";
import { announce, badge, card, el, fill, notice, row, soft, stack, table } from "./parts.js";
import { ADVICE, askInDialog, passwordInput, savingForm } from "./password.js";
import { moment } from "./words.js";

const ROLES = {
  viewer: ["Viewer", "Sees lists, rules, experiments and earnings, and changes nothing."],
  merchandiser: ["Merchandiser", "Also changes placements and rules, and runs experiments. Sees no customer’s identity."],
  admin: ["Admin", "Also looks up and erases customers, trains, and manages people."],
};
const pathOf = ({ name }) => `v1/accounts/${encodeURIComponent(name)}`;

function roleField(chosen) {
  const select = choice(Object.entries(ROLES).map(([role, [label]]) => [role, label]), chosen);
  const meaning = el("span", {}, ROLES[chosen][1]);
  select.addEventListener("change", () => (meaning.textContent = ROLES[select.value][1]));
  return { node: labelled("role", "Role", select, meaning), select };
}

function newPerson(isFirst, added) {
  const name = el("input", { required: true, maxlength: 100, autocomplete: "off", spellcheck: "false" });
  const [role, password] = [roleField(isFirst ? "admin" : "merchandiser"), passwordInput()];
  const form = savingForm(async () => {
    const json = { name: name.value, role: role.select.value, password: password.value };
    const person = await api("v1/accounts", { json });
    announce(`${person.name} can sign in now.`);
    await added();
  },
  labelled("name", "Name", name, "They sign in with it, and it stands beside their changes. An e-mail address will do."),
  !isFirst && role.node,
  labelled("password", "Password", password, isFirst ? ADVICE : `${ADVICE} They can change it.`),
  row(el("button", { class: "primary" }, isFirst ? "Make admin" : "Add person")));
  form.classList.add("person-form");
  return isFirst
    ? card("Make the first admin", soft("Give yourself a name and a password. The secret key can then stay on the server."), form)
    : card("Add a person", form);
}

export async function showPeople(panel, { me }) {
  const [problems, list, adding] = [stack(), stack(), stack()];
  const isMe = (person) => !usesKey() && person.name === me.name;

  async function change(person, json, done) {
    await api(pathOf(person), { method: "PATCH", json });
    announce(done);
    await refresh();
  }

  function edit(person) {
    const role = roleField(person.role);
    const password = el("input", { type: "password", autocomplete: "new-password" });
    askInDialog(`Edit ${person.name}`, `A change signs ${isMe(person) ? "you" : "them"} out everywhere.`, [
      role.node,
      labelled("password", "New password", password, `Leave it empty to keep the present one. ${ADVICE}`),
    ], "Save", () => change(person, { role: role.select.value, password: password.value || undefined }, "Saved."));
  }

  async function toggle(person) {
    const { name, suspended } = person;
    const [verb, text] = suspended
      ? ["Resume", `They can sign in again, as ${person.role}. After a restore, their password is the one that they had at the backup: if it has leaked since, first set a new one.`]
      : ["Suspend", "They are signed out at once, and cannot sign in until an admin resumes them."];
    if (!(await confirmed(`${verb} ${name}?`, text, verb))) return;
    await change(person, { suspended: !suspended }, `${name} ${suspended ? "can sign in again" : "is suspended"}.`);
  }

  async function remove(person) {
    const text = "They are signed out at once. Their changes stay, under their name.";
    if (!(await confirmed(`Remove ${person.name}?`, text, "Remove", "danger"))) return;
    await api(pathOf(person), { method: "DELETE" });
    announce(`${person.name} is removed.`);
    await refresh();
  }

  const action = (verb, person, act) => button(verb, attempt(problems, () => act(person)),
    { "aria-label": `${verb} ${person.name}`, "data-focus": `${act.name} ${person.name}` });

  const personRow = (person) => [
    [el("b", {}, el("bdi", {}, person.name)), " ", isMe(person) && badge("you"), person.suspended && badge("suspended", "warn")],
    ROLES[person.role][0],
    person.signed_in_at ? moment(person.signed_in_at) : "Never",
    el("div", { class: "row person-actions" },
      action("Edit", person, edit),
      action(person.suspended ? "Resume" : "Suspend", person, toggle),
      action("Remove", person, remove)),
  ];

  async function refresh() {
    const { accounts } = await api("v1/accounts");
    const hasAdmin = accounts.some(({ role }) => role === "admin");
    fill(list,
      hasAdmin && usesKey() && notice("", "You are signed in with the secret key. Sign in under your own name, so that your changes carry it."),
      accounts.length > 0 && card("Accounts", table("Accounts", ["Name", "Role", "Last sign-in:tight", ":number"], accounts.map(personRow))));
    return hasAdmin;
  }

  async function reset() {
    adding.replaceChildren(newPerson(!(await refresh()), async () => {
      await reset();
      adding.querySelector("input").focus();
    }));
  }

  panel.append(problems, list, adding);
  await reset();
}
