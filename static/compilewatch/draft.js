// Puts what was typed before a login ended back into an admin's form. See dashboard/drafts.py.

const draft = JSON.parse(document.querySelector("#draft").textContent);

for (const field of document.querySelectorAll("#content form :is(input:not([type=hidden], [type=submit]), select, textarea)")) {
  const values = draft[field.name];
  if (field.type === "checkbox") field.checked = Boolean(values?.includes(field.value));
  else if (values && !field.multiple) field.value = values[0];
}
