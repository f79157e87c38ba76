// Runs before the first paint, so that a chosen theme never flashes the other.
{
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const announce = () => document.dispatchEvent(new Event("themechange"));
  const withStorage = (action) => {
    try {
      return action(localStorage);
    } catch {
      return null; // The browser forbids storage, so a choice lasts for this page only.
    }
  };

  root.dataset.theme = withStorage((storage) => storage.getItem("theme")) ?? "system";
  system.addEventListener("change", announce);
  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-theme-toggle]")) return;
    const opposite = system.matches ? "light" : "dark";
    root.dataset.theme = root.dataset.theme === opposite ? "system" : opposite;
    withStorage((storage) => storage.setItem("theme", root.dataset.theme));
    announce();
  });
}
