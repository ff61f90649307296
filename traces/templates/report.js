// Stepping through runs, copying the fix, and the theme. The page reads well without all this.

/** @typedef {"first" | "previous" | "next" | "last"} Move */

/** @type {Record<string, Move | undefined>} */
const KEYS = { ArrowLeft: "previous", ArrowRight: "next" };
/**
 * Outside a diagram, these keys scroll the page.
 * @type {Record<string, Move | undefined>}
 */
const DIAGRAM_KEYS = { ArrowUp: "previous", ArrowDown: "next", Home: "first", End: "last" };

/** The share of the window's height that the details of a step get at least. */
const MIN_ROOM = 0.4;

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(parent, selector) {
  return [...parent.querySelectorAll(selector)].filter((node) => node instanceof HTMLElement);
}

/**
 * @param {Element | null} element
 * @returns {boolean}
 */
function isOnScreen(element) {
  const box = element?.getBoundingClientRect();
  return box !== undefined && box.bottom > 0 && box.top < innerHeight;
}

/** One run: which step is selected, and which steps are folded away. */
class Stepper {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.rows = all(root, "[data-step]");
    this.inspector = all(root, ".inspector")[0];
    /** Steps count from one. */
    this.current = Number(root.dataset.opening);

    this.rows.forEach((row, index) => {
      row.addEventListener("click", () => this.select(index + 1));
    });
    for (const button of all(root, "[data-move]")) {
      button.addEventListener("click", () => {
        this.holdStill();
        this.move(/** @type {Move} */ (button.dataset.move));
      });
    }
    this.inspector?.addEventListener("pointerleave", () => this.release());
    addEventListener("wheel", () => this.release(), { passive: true });
    addEventListener("touchmove", () => this.release(), { passive: true });
    for (const fold of all(root, "[data-fold]")) {
      fold.addEventListener("click", () => {
        this.setFolded(fold, false);
        this.select(Number(fold.dataset.fold));
        this.rows[this.current - 1]?.focus();
      });
    }
    const unfold = root.querySelector("[data-unfold]");
    if (unfold instanceof HTMLInputElement) {
      unfold.addEventListener("change", () => this.foldAll(!unfold.checked));
      this.foldAll(!unfold.checked);
    }
    this.select(this.current);
  }

  /**
   * @param {HTMLElement} fold
   * @param {boolean} folded
   */
  setFolded(fold, folded) {
    const start = Number(fold.dataset.fold) - 1;
    fold.parentElement?.toggleAttribute("hidden", !folded);
    for (const row of this.rows.slice(start, start + Number(fold.dataset.count))) {
      row.parentElement?.toggleAttribute("hidden", folded);
    }
  }

  /** @param {boolean} folded */
  foldAll(folded) {
    for (const fold of all(this.root, "[data-fold]")) {
      this.setFolded(fold, folded);
    }
    const shown = this.shown();
    this.select(shown.find((step) => step >= this.current) ?? shown.at(-1) ?? this.current);
  }

  /** @returns {number[]} the steps that are not folded away */
  shown() {
    return this.rows.flatMap((row, index) => (row.parentElement?.hidden ? [] : [index + 1]));
  }

  /**
   * After its last step, a loop goes round again.
   * @returns {Record<Move, number>} where each move leads
   */
  targets() {
    const shown = this.shown();
    const loop = this.rows.findIndex((row) => row.closest(".loop")) + 1;
    return {
      first: shown[0] ?? this.current,
      previous: shown.findLast((step) => step < this.current) ?? this.current,
      next: shown.find((step) => step > this.current) ?? (loop || this.current),
      last: shown.at(-1) ?? this.current,
    };
  }

  /** Keeps the buttons where they are on the screen, though a step scrolls the page. */
  holdStill() {
    if (this.inspector && !this.inspector.hasAttribute("style")) {
      // Held at the foot of the window, the details would have no room.
      if (innerHeight - this.inspector.getBoundingClientRect().top < innerHeight * MIN_ROOM) {
        this.root.scrollIntoView();
      }
      const { top, bottom } = this.inspector.getBoundingClientRect();
      this.inspector.style.setProperty("--above", `${top}px`);
      this.inspector.style.setProperty("--below", `${innerHeight - bottom}px`);
    }
  }

  release() {
    this.inspector?.removeAttribute("style");
  }

  /** @param {Move} move */
  move(move) {
    const hadFocus = this.rows.some((row) => row === document.activeElement);
    this.select(this.targets()[move]);
    const row = this.rows[this.current - 1];
    // The heads of the lanes stay on top, and must not cover the row.
    this.root.style.setProperty("--heads", `${all(this.root, ".lanes")[0]?.offsetHeight}px`);
    row?.scrollIntoView({ block: "nearest" });
    if (hadFocus) {
      row?.focus({ preventScroll: true });
    }
  }

  /** @param {number} step */
  select(step) {
    this.current = step;
    this.rows.forEach((row, index) => {
      row.ariaCurrent = index + 1 === step ? "step" : null;
      row.tabIndex = index + 1 === step ? 0 : -1;
    });
    for (const panel of all(this.root, "[data-panel]")) {
      panel.hidden = Number(panel.dataset.panel) !== step;
    }
    for (const object of all(this.root, "[data-from]")) {
      const from = Number(object.dataset.from);
      object.hidden = step < from || step >= Number(object.dataset.until);
      object.classList.toggle("changed", step > 0 && step === from);
    }
    for (const position of all(this.root, "[data-position]")) {
      position.textContent = String(step);
    }
    const targets = this.targets();
    for (const button of all(this.root, "[data-move]")) {
      button.ariaDisabled = String(targets[/** @type {Move} */ (button.dataset.move)] === step);
    }
    this.root.querySelector(".panels")?.scrollTo(0, 0);
  }

  /** @returns {number} how many pixels of its height are on the screen */
  visibleHeight() {
    const { top, bottom } = this.root.getBoundingClientRect();
    return this.root.checkVisibility() ? Math.min(bottom, innerHeight) - Math.max(top, 0) : 0;
  }
}

const steppers = all(document, ".run").map((root) => new Stepper(root));

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) {
    return;
  }
  const focus = document.activeElement;
  const inView = steppers.filter((run) => run.visibleHeight() > 0);
  inView.sort((one, other) => other.visibleHeight() - one.visibleHeight());
  const focused = inView.find(({ root }) => root.contains(focus) && isOnScreen(focus));
  const stepper = focused ?? inView[0];
  const isInDiagram = focused && focus?.closest(".diagram");
  const move = KEYS[event.key] ?? (isInDiagram && DIAGRAM_KEYS[event.key]);
  // In the fix, the arrows scroll.
  if (move && stepper && !focus?.closest(".fix")) {
    event.preventDefault();
    stepper.move(move);
  }
});

for (const fix of all(document, ".fix")) {
  const [text, status] = [fix.querySelector("pre"), fix.querySelector("output")];
  fix.querySelector("[data-copy]")?.addEventListener("click", async () => {
    if (!text || !status) {
      return;
    }
    try {
      await navigator.clipboard.writeText(text.textContent);
      status.value = "Copied";
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(text);
      status.value = "Selected: copy it with your keyboard";
    }
  });
}

document.querySelector("[data-theme]")?.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.scheme = (dataset.scheme ?? preferred) === "dark" ? "light" : "dark";
});

// A link to a check opens it.
for (const link of all(document, ".index a")) {
  link.addEventListener("click", () => {
    document.querySelector(link.getAttribute("href") ?? "")?.setAttribute("open", "");
  });
}
document.getElementById(location.hash.slice(1))?.setAttribute("open", "");

// From the last failure, the button goes round to the first.
document.querySelector("[data-next-failure]")?.addEventListener("click", () => {
  const failures = all(document, ".check[data-fails]");
  const isAtEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
  const focused = failures.findIndex((check) => check.contains(document.activeElement));
  const below = failures.find((check) => check.getBoundingClientRect().top > 1);
  const next = (isAtEnd && focused >= 0 ? failures[focused + 1] : below) ?? failures[0];
  next?.setAttribute("open", "");
  next?.querySelector("summary")?.focus({ preventScroll: true });
  next?.scrollIntoView();
});

// Nobody can open a check or a table on paper.
addEventListener("beforeprint", () => {
  const closed = all(document, ":is(details.check, .needs details):not([open])");
  const toggle = () => {
    for (const details of closed) {
      details.toggleAttribute("open");
    }
  };
  toggle();
  addEventListener("afterprint", toggle, { once: true });
});
