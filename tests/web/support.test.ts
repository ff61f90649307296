// The other tests are worth only as much as these helpers notice.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { folder, inaccessible, open } from "./support.ts";

test("axe notices a picture that has no description", async (t) => {
  const files = folder(t, { "page.html": "<!doctype html><img src='data:,'>" });
  const page = await open(t, pathToFileURL(join(files, "page.html")).href);
  assert.ok((await inaccessible(page)).some((complaint) => complaint.startsWith("image-alt")));
});
