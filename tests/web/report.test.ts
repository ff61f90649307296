// `rbacproof check --format html`, as a reviewer would use it.

import assert from "node:assert/strict";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { pathToFileURL } from "node:url";
import type { BrowserContextOptions, Page } from "playwright-core";
import * as hostile from "./hostile.ts";
import { folder, inaccessible, inFirefox, open, root, run, stage } from "./support.ts";

const NARROW = { width: 360, height: 740 };
const WIDE = { width: 1440, height: 900 };
const FAULTS = [...stage(3), "--faults", "all"];

async function report(
  t: TestContext,
  args: string[],
  options: BrowserContextOptions = {},
  cwd = root,
): Promise<Page> {
  const { stdout, stderr, code } = run(["check", ...args, "--format", "html"], cwd);
  assert.notEqual(code, 2, stderr);
  const path = join(folder(t, { "report.html": stdout }), "report.html");
  return open(t, pathToFileURL(path).href, { viewport: WIDE, ...options });
}

/** The selected step, on which the diagram, the toolbar and the panel must agree. */
async function selected(page: Page): Promise<number> {
  const step = await page.locator("[aria-current=step]").getAttribute("data-step");
  assert.equal(await page.locator(".panel:visible").getAttribute("data-panel"), step);
  assert.equal(await page.locator("[data-position]").innerText(), step);
  return Number(step);
}

const text = (page: Page, selector: string): Promise<string> => page.locator(selector).innerText();
const existing = (page: Page): Promise<string[]> =>
  page.locator(".objects .present:visible").allInnerTexts();
const isOnScreen = (page: Page, selector: string): Promise<boolean> =>
  page.locator(selector).evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
  });
const press = (page: Page, name: string): Promise<void> =>
  page.getByRole("button", { name }).first().click();

test("it opens on the refusal that is the cause", async (t) => {
  const page = await report(t, stage(0));
  assert.equal(await text(page, ".verdict"), "Violated");
  assert.equal(await selected(page), 13);
  assert.match(await text(page, ".panel:visible"), /No rule allows get serviceaccounts/);
  assert.equal(await page.locator(".loop .refused").count(), 2);
  assert.equal(await page.locator(".standing").count(), 2);
});

test("it opens on the refusal that blocks, and names what blocks on the first screen", async (t) => {
  const page = await report(t, stage(1));
  assert.equal(await selected(page), 16, "step 15 only degrades");
  const blockers = page.locator(".blockers dd code");
  assert.deepEqual(await blockers.allInnerTexts(), ["create events", "list namespaces"]);
  assert.ok(await isOnScreen(page, ".blockers"));
});

test("the buttons stay under the pointer while steps scroll the page", async (t) => {
  const laptop = { width: 1280, height: 720 };
  for (const { viewport, above } of [
    { viewport: laptop, above: 0 },
    { viewport: laptop, above: 150 },
    { viewport: NARROW, above: 150 },
  ]) {
    const page = await report(t, stage(3), { viewport });
    await page.evaluate(() => document.querySelector(".run")?.scrollIntoView());
    await page.evaluate((pixels) => scrollBy(0, -pixels), above);
    const next = page.getByRole("button", { name: "Next step" });
    const [box, scrolled] = [await next.boundingBox(), await page.evaluate(() => scrollY)];
    assert.ok(box);
    for (let clicks = 0; clicks < 22; clicks++) {
      await page.mouse.click(box.x + box.width / 2, box.y + box.height / 2);
    }
    assert.equal(await selected(page), 23);
    assert.ok((await page.evaluate(() => scrollY)) > scrolled + 100);
    assert.ok(await isOnScreen(page, "[aria-current=step]"));
  }
});

test("a check that fails is never headed Proved", async (t) => {
  const files = folder(t, {
    "m.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
    "p.yaml": `
      protocol: p
      actors: {a: {as: ann, tasks: {t: [{list: nodes, onError: ignore}]}}}
      goals: {g: {done: a.t}}`,
    "rbacproof.yaml": `
      version: 1
      checks: {c: {manifests: [m.yaml], protocol: p.yaml, expect: violated}}`,
  });
  for (const args of [["m.yaml", "-p", "p.yaml", "--strict"], []]) {
    const page = await report(t, args, {}, files);
    assert.equal(await text(page, ".summary.bad .verdict"), "Failed");
  }
});

test("a long name is whole, and so are the backticks in one", async (t) => {
  const actor = "the-controller-that-reconciles-every-`tenant`-namespace";
  const files = folder(t, {
    "m.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
    "p.yaml": `
      protocol: p
      actors: {"${actor}": {as: ann, tasks: {t: [{list: nodes}]}}}
      goals: {g: {done: "${actor}.t"}}`,
  });
  const page = await report(t, ["m.yaml", "-p", "p.yaml"], { viewport: NARROW }, files);
  assert.ok((await text(page, ".properties")).includes(actor));
  const isCut = (head: Element) =>
    head.scrollHeight > head.clientHeight || head.scrollWidth > head.clientWidth;
  assert.equal(await page.locator(".lane span").first().evaluate(isCut), false);
});

test("on a phone held sideways, nothing covers the diagram", async (t) => {
  const page = await report(t, stage(0), { viewport: { width: 740, height: 360 } });
  const [diagram, inspector] = [
    await page.locator(".diagram").boundingBox(),
    await page.locator(".inspector").boundingBox(),
  ];
  assert.ok(diagram && inspector && diagram.x + diagram.width <= inspector.x + 1);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth > innerWidth), false);
});

test("the mouse steps, and the objects and rules follow", async (t) => {
  const page = await report(t, stage(0));
  await press(page, "First step");
  assert.deepEqual(await existing(page), ["namespaces/tenant created"]);
  await press(page, "Next step");
  assert.deepEqual(await existing(page), [
    "namespaces/tenant with fission.io/managed=true changed",
  ]);

  await page.locator("[data-step='8']").click();
  assert.equal(await selected(page), 8);
  assert.ok((await existing(page)).includes("deployments.apps/poolmgr in tenant created"));
  const panel = await text(page, ".panel:visible");
  assert.match(panel, /Allowed create deployments\.apps in tenant/);
  assert.match(panel, /examples\/fission\/base\.yaml:\d+/);

  await press(page, "Previous step");
  assert.equal(await selected(page), 2, "folded steps are passed over");
  await press(page, "5 steps that went well");
  assert.equal(await selected(page), 3);
  await page.getByLabel("Show all 15 steps").check();
  assert.equal(await page.locator("[data-step]:visible").count(), 15);
  await page.getByLabel("Show all 15 steps").uncheck();
  assert.equal(await selected(page), 8, "a step that is folded away is not left selected");
});

test("the keyboard steps, and the loop goes round", async (t) => {
  const page = await report(t, stage(0));
  const after = async (...keys: string[]): Promise<number[]> => {
    const steps = [];
    for (const key of keys) {
      await page.keyboard.press(key);
      steps.push(await selected(page));
    }
    return steps;
  };
  assert.deepEqual(await after("ArrowRight", "ArrowRight", "ArrowRight"), [14, 15, 14]);
  assert.deepEqual(await after("ArrowLeft", "ArrowDown"), [13, 13]);

  await page.locator("[aria-current=step]").focus();
  assert.deepEqual(await after("Home", "ArrowUp", "ArrowDown", "End"), [1, 1, 2, 15]);
  assert.equal(await page.locator(":focus").getAttribute("data-step"), "15");
});

test("a fault is where its run opens", async (t) => {
  const page = await report(t, FAULTS);
  assert.equal(await page.locator(".row.fault[aria-current=step]").count(), 1);
  assert.match(await text(page, ".panel:visible"), /Fault: the call fails/);
});

test("a proof shows a run that succeeds, and asks for nothing", async (t) => {
  const page = await report(t, stage(3));
  assert.equal(await text(page, ".verdict"), "Proved");
  assert.equal(await text(page, ".ending"), "every goal is met");
  assert.match(
    await text(page, ".coverage"),
    /stage-3\.yaml.*assumed.*CRD.*limits.*not the program/s,
  );
  assert.equal(await page.locator(".row.refused, .remedy, .needs .bad").count(), 0);
});

test("an unknown verdict shows no run", async (t) => {
  const page = await report(t, [...stage(3), "--max-states", "5"]);
  assert.equal(await text(page, ".verdict"), "Unknown");
  assert.equal(await page.locator(".run").count(), 0);
});

test("a baseline's changes are listed", async (t) => {
  const before = run(["check", ...stage(3), "--format", "json"]).stdout;
  const baseline = join(folder(t, { "before.json": before }), "before.json");
  const page = await report(t, [...stage(2), "--baseline", baseline]);
  assert.match(await text(page, ".changes"), /now violated\s+invocable was proved/);
});

test("an invariant that the manifests break needs no step", async (t) => {
  const protocol = `
    protocol: p
    actors: {a: {as: alice, tasks: {work: [{get: configmaps/c, in: shop, onError: ignore}]}}}
    goals: {done: {done: a.work}}
    invariants:
      humble: {as: system:kube-controller-manager, cannot: list secrets}`;
  const files = folder(t, {
    "p.yaml": protocol,
    "m.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
  });
  const page = await report(t, ["m.yaml", "-p", "p.yaml"], {}, files);
  await page.keyboard.press("ArrowRight");
  assert.match(await text(page, ".ending"), /no step is needed/);
  assert.match(await text(page, ".advice"), /take the permission out of ClusterRole system:kube-c/);
  assert.deepEqual(await inaccessible(page), []);
});

test("of the hundreds of permissions in admin, the missing ones stand out", async (t) => {
  const files = join(root, "tests/data/field-cases/03-aggregation-grows-admin");
  const page = await report(
    t,
    ["broken.yaml", "-p", "protocol.yaml", "--tenant=tenant-a"],
    {},
    files,
  );
  const panel = await text(page, ".panel:visible");
  assert.match(panel, /No rule allows get gauges/);
  assert.match(panel, /Hint: ClusterRole gauge-viewer/);
  assert.ok((await page.locator(".needs tr:visible").count()) < 10);
  await page.locator(".more > summary").click();
  assert.ok((await page.locator(".needs tr:visible").count()) > 50);
});

test("an aggregated rule names both roles", async (t) => {
  const files = join(root, "tests/data/field-cases/14-aggregation-label-mismatch");
  const page = await report(
    t,
    ["fixed.yaml", "-p", "protocol.yaml", "--tenant=tenant-a"],
    {},
    files,
  );
  assert.match(await text(page, ".needs"), /ClusterRole \S+, aggregated into ClusterRole/);
});

test("in a suite, each run steps by itself", async (t) => {
  const page = await report(t, ["--project", "examples/rbacproof.yaml"]);
  assert.equal(await text(page, "h1"), "3 checks: 3 passed");
  const positions = () => page.locator("[data-position]").allTextContents();
  const before = await positions();
  await page.locator("summary", { hasText: "hardened" }).first().click();
  await page.locator("#check-2 .run").scrollIntoViewIfNeeded();
  await page.keyboard.press("ArrowRight");
  assert.deepEqual(await positions(), before.with(1, "2"));
  await page.locator("summary", { hasText: "incident" }).first().click();
  assert.deepEqual(await inaccessible(page), []);
});

test("the index leads to a check, and the arrows step the one in view", async (t) => {
  const page = await report(t, ["--project", "examples/rbacproof.yaml"]);
  const positions = () => page.locator("[data-position]").allTextContents();
  await page.getByRole("link", { name: "repaired" }).click();
  await page.locator("#check-1 [data-step='3']").click();
  await page.locator("#check-2").evaluate((check) => {
    check.setAttribute("open", "");
    check.querySelector(".run")?.scrollIntoView();
  });
  await page.keyboard.press("ArrowRight");
  assert.deepEqual((await positions()).slice(0, 2), ["3", "2"]);
});

test("on paper, the checks that passed are open too", async (t) => {
  const page = await report(t, ["--project", "examples/rbacproof.yaml"]);
  const opened = async (event: string): Promise<number> => {
    await page.evaluate((name) => dispatchEvent(new Event(name)), event);
    return page.locator(".check[open]").count();
  };
  assert.deepEqual([await opened("beforeprint"), await opened("afterprint")], [3, 0]);
});

test("the other commands of a project are on its page", async (t) => {
  const project = `{version: 1, checks: {code: {command: scan, path: "${root}examples/scan"}}}`;
  const page = await report(t, [], {}, folder(t, { "rbacproof.yaml": project }));
  assert.match(await text(page, "#check-1"), /Failed.*blocks\s+list configmaps/s);
  assert.deepEqual(await inaccessible(page), []);
});

async function answer(t: TestContext, line: string, options: BrowserContextOptions): Promise<Page> {
  const { stdout } = run([...line.split(" "), "--format", "html"]);
  const path = join(folder(t, { "report.html": stdout }), "report.html");
  return open(t, pathToFileURL(path).href, options);
}

for (const line of [
  "scan examples/scan",
  `audit ${stage(3).join(" ")}`,
  "diff examples/fission/stage-2.yaml examples/fission/stage-3.yaml",
  "why examples/why/operator.log -f examples/quota/rbac.yaml",
]) {
  test(`the findings of ${line.split(" ")[0]} are accessible, and fit a phone`, async (t) => {
    const page = await answer(t, line, { viewport: NARROW });
    assert.ok((await page.locator(".findings article").count()) > 0);
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= NARROW.width);
    assert.deepEqual(await inaccessible(page), []);
  });
}

test("a scan's fix is copied to the byte", async (t) => {
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await answer(t, "scan examples/scan", { permissions });
  await press(page, "Copy");
  await page.getByText("Copied").waitFor();
  const { forms } = JSON.parse(run(["scan", "examples/scan", "--format", "json"]).stdout);
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), forms[0].fix.yaml);
});

test("the fix is copied to the byte", async (t) => {
  const page = await report(t, stage(0), { permissions: ["clipboard-read", "clipboard-write"] });
  await press(page, "Copy");
  await page.getByText("Copied").waitFor();
  const { fix } = JSON.parse(run(["check", ...stage(0), "--format", "json"]).stdout);
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), fix.yaml);
});

test("the theme can be switched", async (t) => {
  const page = await report(t, stage(2), { colorScheme: "dark" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await press(page, "Switch between light and dark");
  assert.notEqual(await background(), dark);
  await press(page, "Switch between light and dark");
  assert.equal(await background(), dark);
});

const skip = inFirefox && "Playwright cannot make Firefox lay a page out for print";
test("on paper, and without scripts, every refusal is told", { skip }, async (t) => {
  const printed = await report(t, stage(0), { colorScheme: "dark" });
  await printed.emulateMedia({ media: "print" });
  for (const page of [printed, await report(t, stage(0), { javaScriptEnabled: false })]) {
    assert.equal(await page.locator(".panel:visible").count(), 3);
    assert.equal(await page.locator(".control:visible").count(), 0);
  }
  const paper = await printed.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(paper, "rgb(255, 255, 255)");
});

for (const [name, args] of Object.entries({
  violation: stage(0),
  proof: stage(3),
  fault: FAULTS,
})) {
  test(`a ${name} is accessible, and fits the screen`, async (t) => {
    const page = await report(t, args);
    for (const [colorScheme, viewport] of [
      ["light", WIDE],
      ["dark", WIDE],
      ["light", NARROW],
    ] as const) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize(viewport);
      assert.deepEqual(await inaccessible(page), []);
      const overflow = ({ scrollWidth, clientWidth }: Element) => scrollWidth - clientWidth;
      assert.equal(await page.locator("html").evaluate(overflow), 0);
    }
  });
}

test("names stay text", async (t) => {
  const page = await report(t, hostile.args, {}, folder(t, hostile.files));
  await press(page, "First step");
  const shown = await text(page, "body");
  for (const what of ["protocol", "goal", "symptom", "actor", "user", "role", "binding", "made"]) {
    assert.ok(shown.includes(what + hostile.markup), what);
  }
  assert.equal(await page.locator("#pwned, b").count(), 0);
  assert.equal(await page.locator("script").count(), 1);
  assert.ok(shown.includes("\\u{1b}[2J\\u{202e}"));
});

test("the heads of the lanes stay in view, and the details keep their room", async (t) => {
  const page = await report(t, stage(3), { viewport: { width: 1280, height: 600 } });
  await page.evaluate(() => {
    document.querySelector(".inspector")?.scrollIntoView();
    scrollBy(0, 100 - innerHeight);
  });
  for (let clicks = 0; clicks < 22; clicks++) {
    await press(page, "Next step");
  }
  assert.ok(await isOnScreen(page, ".lanes"));
  const details = await page.locator(".inspector").boundingBox();
  assert.ok(details && Math.min(details.height, 600 - details.y) > 240);
});

test("a project's page leads to the next failure, and back to the index", async (t) => {
  const check = (number: number): object => ({
    manifests: stage(number)
      .slice(0, 2)
      .map((path) => root + path),
    protocol: "fission",
  });
  const project = { version: 1, checks: { a: check(1), b: check(3), c: check(2) } };
  const page = await report(t, [], {}, folder(t, { "rbacproof.yaml": JSON.stringify(project) }));
  for (const id of ["#check-1", "#check-3", "#check-1", "#check-3"]) {
    await press(page, "Next failure");
    assert.ok(await isOnScreen(page, `${id} > summary:focus`), id);
  }
  await page.getByRole("link", { name: "All checks" }).click();
  assert.ok(await isOnScreen(page, "#index"));
});

test("paper is light, whichever theme was chosen", { skip }, async (t) => {
  const page = await report(t, stage(0), { colorScheme: "light" });
  await press(page, "Switch between light and dark");
  await page.emulateMedia({ media: "print" });
  const scheme = (): string => getComputedStyle(document.documentElement).colorScheme;
  assert.equal(await page.evaluate(scheme), "light");
});

test("a diff is headed Changed", async (t) => {
  const line = "diff examples/fission/stage-2.yaml examples/fission/stage-3.yaml";
  assert.equal((await text(await answer(t, line, {}), ".verdict")).trim(), "Changed");
});
