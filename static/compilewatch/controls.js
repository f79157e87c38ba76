// Small conveniences. Every page works without them.

document.addEventListener("change", ({ target }) => {
  if (target.matches("form[data-autosubmit] :is(select, [type=checkbox])")) target.form.requestSubmit();
});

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
