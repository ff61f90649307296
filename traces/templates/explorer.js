// Walks through the states that the server describes. A run is the number of each choice made,
// as in `/0/2/1`, and an address adds the input that the run belongs to: `#/steps/0/2/1@INPUT`.

/** @typedef {{action?: string, fails?: boolean, outcome?: string, state?: string, actionIndex: number}} Step */
/** @typedef {[expectation: string, name: string, run: string | null]} Property */
/** @typedef {{model: string, unique_state_count: number, properties: Property[]}} Status */

const START = "/0";
const STOPPED = "The server has stopped. Start `rbacproof explore` again to go on.";
const OTHER_INPUT = "That run was of other manifests or another protocol. This is the start.";

/** What the server was given. It is not known before its first answer. */
let input = "";
let selected = START;
/** The longest run that leads through the selected state. */
let farthest = START;
/** @type {Map<string, Step[]>} */
const known = new Map();

/**
 * @param {string} selector
 * @returns {HTMLElement}
 */
function part(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * @param {string} selector
 * @param {string | undefined} text with none, the part is hidden
 */
function write(selector, text) {
  part(selector).textContent = text ?? "";
  part(selector).hidden = !text;
}

/**
 * @param {string} run
 * @param {string | undefined} text
 * @returns {HTMLLIElement}
 */
function item(run, text) {
  const link = document.createElement("a");
  link.href = `#/steps${run}@${input}`;
  link.textContent = text ?? "The start";
  const entry = document.createElement("li");
  entry.append(link);
  return entry;
}

/**
 * @param {string} run
 * @param {Step} step its last one
 * @returns {HTMLLIElement}
 */
function stepItem(run, step) {
  const entry = item(run, step.action);
  entry.classList.toggle("bad", step.fails === true);
  return entry;
}

/**
 * @param {string} run
 * @returns {Promise<Step[]>} what can follow it, and nothing if there is no such run
 */
async function stepsAfter(run) {
  if (!known.has(run)) {
    const response = await fetch(`/.states${run}`);
    known.set(run, response.ok ? await response.json() : []);
  }
  return known.get(run) ?? [];
}

/**
 * @param {string} run
 * @returns {Promise<Map<string, Step>>} each of its steps, by the run that ends in it
 */
async function follow(run) {
  /** @type {Step[]} */
  const steps = await (await fetch(`/.run${run}`)).json();
  const choices = run.split("/");
  return new Map(steps.map((step, index) => [choices.slice(0, index + 2).join("/"), step]));
}

/** Shows the run that the address names. */
async function show() {
  write("#busy", "Following the run…");
  await poll();
  const address = location.hash;
  const [, wanted = START, owner = input] = address.match(/^#\/steps([/\d]+)(?:@(.*))?$/) ?? [];
  const run = `${farthest}/`.startsWith(`${wanted}/`) ? farthest : wanted;
  let steps = await follow(owner === input ? run : START);
  const exists = owner === input && steps.has(wanted);
  steps = exists ? steps : await follow(START);
  const next = await stepsAfter(exists ? wanted : START);
  if (address !== location.hash) {
    return;
  }
  [selected, farthest] = exists ? [wanted, run] : [START, START];
  history.replaceState(null, "", `#/steps${selected}@${input}`);
  write("#notice", exists ? undefined : OTHER_INPUT);
  write("#state .message", steps.get(selected)?.outcome);
  part("#state .message").className = `message ${steps.get(selected)?.fails ? "bad" : "plain"}`;
  write("#state .state", steps.get(selected)?.state);
  const focused = document.activeElement?.closest("#choices, #path")?.id;
  const choices = next.map((step) => stepItem(`${selected}/${step.actionIndex}`, step));
  part("#choices ul").replaceChildren(...choices);
  part("#choices .dim").hidden = choices.length > 0;
  showRun(steps);
  write("#busy", undefined);
  // The link that had the focus is gone.
  const choice = choices.length > 0 ? "#choices a" : "#choices h2";
  if (focused) {
    part(focused === "path" ? "#path [aria-current]" : choice).focus({ preventScroll: true });
  }
}

/** @param {Map<string, Step>} steps */
function showRun(steps) {
  const list = part("#path ol");
  const items = [...steps].map(([run, step]) => stepItem(run, step));
  const link = document.querySelector(`#verdicts [data-ending][href="#/steps${farthest}"]`);
  const { ending, loopsFrom } = link instanceof HTMLElement ? link.dataset : {};
  for (const entry of items.slice(Number(loopsFrom) || items.length)) {
    entry.classList.add("repeats");
  }
  write("#ending", ending);
  list.replaceChildren(...items);
  const current = items[[...steps.keys()].indexOf(selected)];
  current?.firstElementChild?.setAttribute("aria-current", "step");
  // Only the list scrolls, so that the choices stay where they are.
  list.scrollTop = (current?.offsetTop ?? 0) - list.clientHeight / 2;
}

/** Asks how the search is going, and whether the server is still the same. */
async function poll() {
  /** @type {Status} */
  const status = await (await fetch("/.status")).json();
  const now = encodeURIComponent(status.model);
  if (input && input !== now) {
    location.reload();
    await new Promise(() => {});
  }
  input = now;
  if (part("#notice").textContent === STOPPED) {
    write("#notice", undefined);
  }
  write("#search .count", status.unique_state_count.toLocaleString("en"));
  const found = status.properties.map(([, name, run]) => {
    const entry = item(`/${run}`, "go to one");
    entry.replaceChildren(`${name}: `, ...(run === null ? ["none seen"] : entry.childNodes));
    return entry;
  });
  // A link that is replaced would lose the focus.
  if (found.map((entry) => entry.textContent).join("") !== part("#search ul").textContent) {
    part("#search ul").replaceChildren(...found);
  }
}

/**
 * @param {() => Promise<unknown>} work
 * @returns {() => Promise<unknown>} the same, but it says so if the server does not answer
 */
const online = (work) => () =>
  work().catch(() => {
    write("#busy", undefined);
    write("#notice", STOPPED);
  });

addEventListener("hashchange", online(show));
part("#search button").addEventListener(
  "click",
  online(() => fetch("/.runtocompletion", { method: "POST" })),
);
addEventListener("keydown", (event) => {
  const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (move) {
    event.preventDefault();
    const length = Math.max(selected.split("/").length + move, 2);
    selected = farthest.split("/").slice(0, length).join("/");
    location.hash = `#/steps${selected}@${input}`;
  }
});
online(show)();
setInterval(online(poll), 1000);
