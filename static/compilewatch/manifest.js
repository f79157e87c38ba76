// GitHub takes the App's owner from the address that the form is sent to.

document.querySelector("#manifest")?.addEventListener("submit", ({ target: form }) => {
  const organisation = document.querySelector("#organisation").value;
  const owner = organisation ? `/organizations/${organisation}` : "";
  form.action = `${form.dataset.github}${owner}/settings/apps/new${new URL(form.action).search}`;
});
