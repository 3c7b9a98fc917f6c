// Explore works without this. It only saves pressing Show after each pick, and keeps addresses short.

/** The picks that belong to one event, and mean nothing for another. */
const OF_THE_EVENT = /^(of|by|x|y|(if|is|value)\d)$/;

/**
 * @param {HTMLFormElement} form
 * @param {(name: string) => boolean} isKept
 * @returns {void}
 */
function go(form, isKept) {
  const address = new URL(form.action);
  for (const [name, value] of new FormData(form)) {
    if (typeof value === "string" && value !== "" && isKept(name)) address.searchParams.set(name, value);
  }
  document.body.classList.add("waiting");
  location.assign(address);
}

for (const form of document.forms) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    go(form, () => true);
  });
  form.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) go(form, (name) => target.name !== "event" || !OF_THE_EVENT.test(name));
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
}

// A browser that goes back shows the page as it was left, with the pick that led away from it.
addEventListener("pageshow", () => {
  document.body.classList.remove("waiting");
  for (const form of document.querySelectorAll("form")) {
    if (form.classList.contains("picks")) form.reset();
  }
});
