// Diagrams, drawn by the real Mermaid.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { folder, open, root, run, stage } from "./support.ts";

declare const mermaid: typeof import("mermaid").default;

const hostile = ["tests/data/hostile/rbac.yaml", "-p", "tests/data/hostile/protocol.yaml"];

async function withMermaid(t: TestContext): Promise<Page> {
  const files = folder(t, { "page.html": "<!doctype html><meta charset=utf-8><body>" });
  const page = await open(t, pathToFileURL(join(files, "page.html")).href);
  await page.addScriptTag({ path: join(root, "tests/web/node_modules/mermaid/dist/mermaid.js") });
  return page;
}

/** Draws a diagram, and gives the text that it shows. */
function draw(page: Page, source: string): Promise<string> {
  return page.evaluate(async (source) => {
    document.body.innerHTML = (await mermaid.render("diagram", source)).svg;
    const lines = document.querySelectorAll("tspan, text:not(:has(tspan))");
    return Array.from(lines, (line) => line.textContent).join(" ");
  }, source);
}

function diagram(args: string[]): string {
  return run(["check", ...args, "--format", "mermaid"]).stdout;
}

test("Mermaid refuses a diagram that is wrong", async (t) => {
  await assert.rejects(draw(await withMermaid(t), "sequenceDiagram\n  loop x\n  a->>b: c; d\n"));
});

test("every kind of result is drawn", async (t) => {
  const page = await withMermaid(t);
  const suite = readFileSync(join(root, "tests/cli/formats/snapshots/suite-mermaid.snap"), "utf8");
  const cases: [string, RegExp][] = [
    [diagram(stage(0)), /403, tries again/],
    [diagram([...stage(1), "--all-steps"]), /lacks list namespaces/],
    [diagram([...stage(2), "--tenants=2", "--no-reduction"]), /router \[tenant-\w+\]/],
    [diagram(stage(3)), /fission is proved/],
    [diagram([...stage(3), "--faults=all", "--strict"]), /FAULT: /],
    [diagram([...stage(3), "--max-states=1"]), /fission is unknown/],
    [suite.slice(suite.indexOf("sequenceDiagram")), /regression: the run that breaks ready/],
  ];
  for (const [source, expected] of cases) {
    assert.match(await draw(page, source), expected);
  }
});

test("names that hold markup are drawn as text, alone and inside Markdown", async (t) => {
  const page = await withMermaid(t);
  const markdown = run(["check", ...hostile, "--format", "markdown"]).stdout;
  const embedded = markdown.match(/^```mermaid\n(.*?)^```$/ms)?.[1] ?? "";
  for (const source of [diagram(hostile), embedded]) {
    const text = await draw(page, source);
    assert.ok(text.includes("a<script>alert(1)</script>]]>`|;\\nend\\u{1b}[2J"), text);
    assert.ok(text.includes("%%{init}%% #35; $$x$$ @team"), text);
    assert.equal(await page.locator("body script, body img, body a").count(), 0);
  }
});
