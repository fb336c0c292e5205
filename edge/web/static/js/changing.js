// Every change goes through here: it asks for the password if need be, says what was done, and offers to undo it.
import { fill, html } from "/viewer/dom.js";
import { Refusal, setToken, write } from "./api.js";
import { dialog, tell, toast, waitFor } from "./dialogs.js";
import { node, refreshStatus } from "./node.js";
import { button, field } from "./parts.js";

/** It rises with each change made here, so that screens know to ask again. */
export let changesMade = 0;

const refresh = () => refreshStatus().catch(() => {});

export function signIn() {
  return dialog("Sign in", (close) => {
    const password = html("input", {
      type: "password",
      autocomplete: "current-password",
      required: true,
      autofocus: true,
    });
    const user = html("input", { autocomplete: "username", value: node.status.name, hidden: true }); // for password managers
    const problem = html("p.problem");
    async function onsubmit(event) {
      event.preventDefault();
      try {
        setToken((await write("POST", "sign-in", { password: password.value })).token);
        await refresh();
        close(true);
      } catch (refusal) {
        fill(problem, refusal.message);
        password.select();
      }
    }
    return html(
      "form",
      { onsubmit },
      user,
      field("Password", password),
      problem,
      html(
        "footer",
        {},
        button("Cancel", () => close(false)),
        html("button.primary", {}, "Sign in"),
      ),
    );
  });
}

export async function signOut() {
  await write("POST", "sign-out").catch(() => {}); // This tablet forgets the token in any case.
  setToken("");
  await refresh();
}

/** A request that needs permission. If it is not done, the person has been told why, and the answer is null. */
export async function permitted(title, ...request) {
  const { may_change, needs_password, signed_in, why_not } = node.status.access;
  try {
    if (!may_change && (!needs_password || signed_in)) throw new Refusal(why_not);
    if (!may_change && !(await signIn())) return null;
    return await waitFor(title, write(...request));
  } catch (refusal) {
    if (refusal.status === 401) return (await signIn()) ? permitted(title, ...request) : null;
    await tell(refusal.status ? "Not done" : "Not possible now", refusal.message);
    return null;
  }
}

export async function change(...request) {
  const entry = await permitted("Saving…", ...request);
  if (!entry) return null;
  changesMade += 1;
  toast(
    html("span", {}, entry.text),
    entry.can_undo && button("Undo", () => undo(entry)),
    button("OK", () => toast()),
  );
  await refresh();
  return entry;
}

export const undo = (entry) => change("POST", `changes/${entry.id}/undo`);
