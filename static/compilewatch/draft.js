// Puts what was typed before a login ended back into an admin's form. See dashboard/drafts.py.

const draft = JSON.parse(document.querySelector("#draft").textContent);
const stamp = document.querySelector("[name=_stamp]");

// Only into the very form that was sent, and only if its row is still what it was.
for (const field of stamp && stamp.value === draft._stamp?.[0] ? stamp.form.elements : []) {
  const values = draft[field.name] ?? [];
  if (field.type === "checkbox") field.checked = values.includes(field.value);
  else if (field.multiple) for (const option of field.options) option.selected = values.includes(option.value);
  else if (values.length && !["hidden", "submit"].includes(field.type)) field.value = values[0];
}
