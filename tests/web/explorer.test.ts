// `rbacproof explore`.

import assert from "node:assert/strict";
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { createInterface } from "node:readline";
import { type TestContext, test } from "node:test";
import type { Page } from "playwright-core";
import * as hostile from "./hostile.ts";
import { binary, folder, inaccessible, open, root, run, stage, watch } from "./support.ts";

interface Explorer {
  url: string;
  child: ChildProcess;
}

async function explore(args: string[], cwd = root, port = "0"): Promise<Explorer> {
  const child = spawn(binary, ["explore", ...args, "--port", port], {
    cwd,
    stdio: ["ignore", "pipe", "inherit"],
  });
  for await (const line of createInterface(child.stdout)) {
    return { url: line.match(/http:\S+/)?.[0] ?? line, child };
  }
  assert.fail("the Explorer did not start");
}

/** Presses Ctrl-C, and gives the exit code. */
async function stop({ child }: Explorer): Promise<unknown> {
  child.kill("SIGINT");
  return (await once(child, "exit"))[0];
}

async function visit(t: TestContext, args: string[], cwd = root): Promise<Page> {
  const explorer = await explore(args, cwd);
  try {
    const page = await open(t, explorer.url, { viewport: { width: 1440, height: 900 } });
    await shows(page, "Tasks");
    return page;
  } finally {
    // After the page has closed, so that it does not find the server gone.
    t.after(() => stop(explorer));
  }
}

const shows = (page: Page, text: string): Promise<void> =>
  page.locator("#state", { hasText: text }).waitFor();
const choose = (page: Page, name: string): Promise<void> =>
  page.locator("#choices").getByRole("link", { name }).click();

test("it steps by mouse and by keyboard, in words", async (t) => {
  const page = await visit(t, stage(2));
  await shows(page, "tenant.onboard asks to create namespaces/tenant");
  await choose(page, "tenant.onboard: create namespaces/tenant → 201");
  await shows(page, "tenant.onboard has an answer coming");
  await choose(page, "tenant.onboard gets its answer, and goes on");
  await shows(page, "tenant.onboard asks to patch namespaces/tenant");

  await page.keyboard.press("ArrowUp");
  await shows(page, "tenant.onboard has an answer coming");
  await page.keyboard.press("ArrowDown");
  await shows(page, "tenant.onboard asks to patch");
  await page.locator("#choices a").first().press("Enter");
  await shows(page, "namespaces/tenant with fission.io/managed=true");
});

test("it follows the checker's counterexample, and is accessible", async (t) => {
  const page = await visit(t, stage(2));
  await page.getByRole("link", { name: "follow the run that breaks it" }).click();
  const last = "router.route gets an error, and tries again";
  await page.locator("#path [aria-current=step]", { hasText: last }).waitFor();
  await choose(page, "router.route: list namespaces → 403");
  await shows(page, "namespaces is forbidden");
  await shows(page, "invocable is not met: router.route is not done");
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual(await inaccessible(page), []);
  }
});

test("it follows a run with a fault, among several tenants", async (t) => {
  const page = await visit(t, [...stage(3), "--faults", "errors", "--tenants", "2"]);
  await page.getByRole("link", { name: "follow the run that breaks it" }).click();
  await shows(page, "has given up");
  assert.equal(await page.locator("#path a", { hasText: "FAULT" }).count(), 1);
});

test("its search finds a state in which every goal is met", async (t) => {
  const page = await visit(t, ["examples/quota/rbac.yaml", "-p", "examples/quota/protocol.yaml"]);
  await page.getByRole("button", { name: "Search" }).click();
  await page.locator("#search li", { hasText: "every goal" }).getByRole("link").click();
  await shows(page, "ready is met");
});

test("names stay text", async (t) => {
  const page = await visit(t, hostile.args, folder(t, hostile.files));
  await page.getByRole("link", { name: "follow the run that breaks it" }).click();
  await choose(page, "→ 403");
  await shows(page, "is forbidden");
  const shown = await page.locator("body").innerText();
  for (const what of ["protocol", "goal", "actor", "task", "made", "secret"]) {
    assert.ok(shown.includes(what + hostile.markup), what);
  }
  assert.equal(await page.locator("#pwned").count(), 0);
});

test("the current step of a long run stays in view", async (t) => {
  const page = await visit(t, stage(3));
  await page.getByRole("link", { name: "Follow a run that meets" }).click();
  await shows(page, "invocable is met");
  assert.ok((await page.locator("#path li").count()) > 40);
  const isInView = await page.locator("#path [aria-current=step]").evaluate((step) => {
    const { left, top } = step.getBoundingClientRect();
    return document.elementFromPoint(left + 9, top + 9) === step;
  });
  assert.ok(isInView);
});

test("it says when its server stops, and keeps a run only for the same input", async (t) => {
  let explorer = await explore(stage(2));
  t.after(() => stop(explorer));
  const { page } = await watch(explorer.url);
  t.after(() => page.context().close());
  await choose(page, "create namespaces/tenant");
  await shows(page, "has an answer coming");
  const restart = async (number: number): Promise<void> => {
    await stop(explorer);
    await page.locator("#notice", { hasText: "The server has stopped" }).waitFor();
    explorer = await explore(stage(number), root, new URL(explorer.url).port);
  };
  await restart(2);
  await page.locator("#notice").waitFor({ state: "hidden" });
  assert.equal(await page.locator("#path li").count(), 2);
  await restart(3);
  await page.locator("#notice", { hasText: "That run was of other manifests" }).waitFor();
  assert.equal(await page.locator("#path li").count(), 1);
});

test("it refuses a foreign host", async (t) => {
  const explorer = await explore(stage(3));
  t.after(() => stop(explorer));
  const codes = [];
  for (const host of ["localhost:1", "127.0.0.1", "evil.example", "localhost.evil.example:3000"]) {
    const request = get(`${explorer.url}.states`, { headers: { host }, agent: false });
    codes.push((await once(request, "response"))[0].resume().statusCode);
  }
  assert.deepEqual(codes, [200, 200, 403, 403]);
});

test("it listens on loopback only, and Ctrl-C ends it", async () => {
  const explorer = await explore(stage(3));
  const sockets = spawnSync("ss", ["-Hltunp"], { encoding: "utf8" }).stdout;
  assert.equal(await stop(explorer), 0);

  const own = sockets.split("\n").filter((line) => line.includes(`pid=${explorer.child.pid},`));
  assert.deepEqual(
    own.map((line) => line.split(/\s+/)[4]),
    [`127.0.0.1:${new URL(explorer.url).port}`],
  );
});

test("a busy port is a clear error", async (t) => {
  const server = createServer().listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const { code, stdout, stderr } = run(["explore", ...stage(3), "--port", String(port)]);
  assert.deepEqual([code, stdout], [2, ""]);
  assert.ok(stderr.includes(`cannot listen on 127.0.0.1:${port}: the port is in use`), stderr);
  assert.match(stderr, /--port 0/);
});

test("a counterexample comes in one request, and ends with why it fails", async (t) => {
  const page = await visit(t, stage(2));
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.getByRole("link", { name: "follow the run that breaks it" }).click();
  await page.locator("#ending", { hasText: /router.route is not done.*repeat for ever/ }).waitFor();
  assert.equal(requests.filter((url) => !url.endsWith("/.status")).length, 2);
  assert.deepEqual(await page.locator("#path .repeats").allInnerTexts(), [
    "router.route: list namespaces → 403",
    "router.route gets an error, and tries again",
  ]);
  assert.ok((await page.locator("#path li", { hasText: "→ 404" }).count()) > 0);
  assert.equal(await page.locator("#path li.bad", { hasNotText: "→ 403" }).count(), 0);
  assert.equal(await page.locator("#path li:not(.bad)", { hasText: "→ 403" }).count(), 0);
});

test("the focus stays on the choices", async (t) => {
  const page = await visit(t, stage(2));
  await page.locator("#choices a").first().press("Enter");
  await page.locator("#choices a:focus", { hasText: "gets its answer" }).waitFor();
});
