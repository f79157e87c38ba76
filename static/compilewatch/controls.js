// Small conveniences. Every page works without them.

const FOCUS = "compilewatch-focus";
const isList = (element) => element.matches("form[data-autosubmit] :is(select, [type=checkbox])");

for (const form of document.querySelectorAll("form[data-autosubmit]")) applyOnChange(form);

// A list applies itself once an entry is chosen: with the pointer, by Enter, or by leaving the form.
function applyOnChange(form) {
  let browsing = false;
  let waiting = false;
  const apply = () => {
    waiting = false;
    sessionStorage.setItem(FOCUS, form.contains(document.activeElement) ? document.activeElement.name : "");
    form.requestSubmit();
  };
  form.addEventListener("keydown", (event) => {
    if (!event.target.matches("select")) return;
    if (event.key === "Enter" && waiting) {
      event.preventDefault();
      apply();
    }
    browsing = true; // A closed list changes as the key goes down.
    setTimeout(() => (browsing = false));
  });
  form.addEventListener("change", ({ target }) => {
    if (isList(target) && browsing) waiting = true;
    else if (isList(target)) apply();
  });
  form.addEventListener("focusout", ({ relatedTarget }) => waiting && !form.contains(relatedTarget) && apply());
  // The page's other choices, such as a table's search and order, are in the address.
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of new URLSearchParams(location.search)) {
      if (name !== "page" && !form.elements.namedItem(name)) formData.append(name, value);
    }
  });
  // Back must not show the later choice above the earlier figures.
  form.autocomplete = "off";
  addEventListener("pageshow", ({ persisted }) => persisted && form.reset());
}

const focused = sessionStorage.getItem(FOCUS);
sessionStorage.removeItem(FOCUS);
if (focused) document.querySelector(`form[data-autosubmit] [name="${CSS.escape(focused)}"]`)?.focus();

// A table that could not be searched or sorted says so, since it still shows the rows from before.
for (const failure of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, ({ detail: { xhr, target } }) => {
    if (target.matches("[role=status]") || target.querySelector(":scope > .stale")) return; // A poll tries again.
    const why = xhr.status ? `The server answered ${xhr.status}` : "The server could not be reached";
    const textContent = `${why}, so these are the rows from before. Try again.`;
    target.prepend(Object.assign(document.createElement("p"), { className: "notice bad stale", role: "alert", textContent }));
  });
}

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});

for (const snippet of document.querySelectorAll(".snippet")) {
  const text = snippet.querySelector("pre");
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(text); // Plain HTTP has no clipboard.
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  snippet.append(button);
}
