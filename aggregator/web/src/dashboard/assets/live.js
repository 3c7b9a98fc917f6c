// Keeps the page fresh: fetches it again and changes only what differs, so that focus, scrolling and typing survive.

const INTERVAL_MS = 3000;
const TIMEOUT_MS = 10000;

/**
 * @param {Node} shown
 * @param {Node} fresh
 * @returns {void}
 */
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element) || shown.tagName !== fresh.tagName) {
    shown.parentNode?.replaceChild(fresh, shown);
    return;
  }

  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Whether a menu is open is for the visitor to say.
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }

  const [old, next] = [Array.from(shown.childNodes), Array.from(fresh.childNodes)];
  for (const node of old.slice(next.length)) node.remove();
  for (const [index, node] of next.entries()) {
    if (index < old.length) update(old[index], node);
    else shown.append(node);
  }
}

/**
 * @param {Document} page
 * @returns {string | null | undefined}
 */
function styleOf(page) {
  return page.querySelector("link[rel=stylesheet]")?.getAttribute("href");
}

/** @returns {Promise<void>} */
async function refresh() {
  // An address that was opened with a password in it cannot be fetched as it is.
  const address = location.origin + location.pathname + location.search;
  const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("live")) throw new Error(`${response.status} from something other than the dashboard`);

  // The aggregator has been upgraded.
  if (styleOf(page) !== styleOf(document)) location.reload();
  document.title = page.title;
  update(document.body, page.body);
}

/** @returns {Promise<void>} */
async function keepFresh() {
  const isWanted = document.querySelector("#live:checked") && !document.hidden && !getSelection()?.toString();
  if (isWanted) await refresh().catch(() => document.body.classList.add("stale"));
  setTimeout(keepFresh, INTERVAL_MS);
}

setTimeout(keepFresh, INTERVAL_MS);
