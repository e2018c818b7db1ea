// Every page works without this. It adds local times, live progress and a fresh estimate.

const parts = { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };
const thisYear = new Intl.DateTimeFormat(undefined, parts);
const anyYear = new Intl.DateTimeFormat(undefined, { ...parts, year: "numeric" });

function local(at) {
  const date = new Date(at);
  return (date.getFullYear() === new Date().getFullYear() ? thisYear : anyYear).format(date);
}

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = local(time.dateTime);
  }
  for (const option of root.querySelectorAll("option[data-at]")) {
    option.text = option.text.replace(/^[^·]*/, `${local(option.dataset.at * 1000)} `);
  }
}

async function fetchPage(url) {
  const response = await fetch(url);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localise(page);
  return { page, response };
}

function isInUse(main) {
  return main.querySelector("details[open], input:focus, textarea:focus, :active");
}

function withoutTokens(main) {
  return main.outerHTML.replace(/name="csrf" value="\w+"/g, "");
}

function keepTyped(main, fresh) {
  for (const field of fresh.querySelectorAll("textarea[id], input[id]")) {
    const old = main.querySelector(`#${CSS.escape(field.id)}`);
    if (old) Object.assign(field, { value: old.value, checked: old.checked });
  }
}

async function follow(main) {
  while (main.hasAttribute("data-live")) {
    await new Promise((done) => setTimeout(done, 1000));
    if (document.hidden || isInUse(main)) continue;
    const fetched = await fetchPage(main.dataset.live || location.href).catch(() => null);
    if (!fetched || fetched.response.status >= 500) continue;
    if (fetched.response.redirected) return location.replace(fetched.response.url);
    const fresh = fetched.page.querySelector("main");
    if (withoutTokens(fresh) === withoutTokens(main) || isInUse(main)) continue;
    const { id, href } = document.activeElement;
    const again = [...fresh.querySelectorAll("a, [id]")].find(
      (each) => (id && each.id === id) || (href && each.getAttribute("href") === new URL(href).pathname),
    );
    const hadFocus = main.contains(document.activeElement);
    keepTyped(main, fresh);
    main.replaceWith(fresh);
    main = fresh;
    if (hadFocus) (again ?? main).focus({ preventScroll: true });
    document.getElementById("waiting").replaceWith(fetched.page.getElementById("waiting") ?? "");
  }
}

// The second half of a double click may land on the next page, where another button now is.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form button")) event.preventDefault();
});

let asked = 0;
document.addEventListener("input", async ({ target }) => {
  if (!target.dataset.estimates) return;
  const shown = document.getElementById("estimate");
  const { k, attempts } = target.form.elements;
  const turn = ++asked;
  shown.setAttribute("aria-busy", "true");
  if (!target.form.checkValidity()) return;
  const query = new URLSearchParams({ k: k.value, attempts: attempts.value });
  const { page } = await fetchPage(`${target.dataset.estimates}?${query}`);
  const fresh = page.getElementById("estimate");
  if (turn !== asked || !fresh) return;
  shown.replaceChildren(...fresh.childNodes);
  shown.removeAttribute("aria-busy");
});

localise(document);
follow(document.querySelector("main"));
