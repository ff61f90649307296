// The other tests are worth only as much as these helpers notice.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { folder, inaccessible, open, watch } from "./support.ts";

test("axe notices a picture that has no description", async (t) => {
  const files = folder(t, { "page.html": "<!doctype html><img src='data:,'>" });
  const page = await open(t, pathToFileURL(join(files, "page.html")).href);
  assert.ok((await inaccessible(page)).some((complaint) => complaint.startsWith("image-alt")));
});

test("a request, an error and a dialog are noticed", async (t) => {
  const server = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const picture = `http://127.0.0.1:${(server.address() as AddressInfo).port}/picture.png`;
  const script = "alert('hello'); console.error('logged'); throw new Error('thrown')";
  const files = folder(t, { "page.html": `<img src="${picture}"><script>${script}</script>` });
  const { page, problems } = await watch(pathToFileURL(join(files, "page.html")).href);
  await page.context().close();
  for (const problem of [`request: ${picture}`, "dialog: hello", "logged", "thrown"]) {
    assert.ok(problems.includes(problem), `${problem} is not in ${problems}`);
  }
});
