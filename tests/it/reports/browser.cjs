// Uses the report page named by the one argument as a reader would. Its server is hostile, and
// fails protocol.origin.
const assert = require("node:assert/strict");
const { existsSync } = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const url = pathToFileURL(process.argv[2]).href;
const executablePath = process.env.PATH.split(path.delimiter)
  .map((folder) => path.join(folder, "chromium"))
  .find(existsSync);

async function use(page) {
  const mishaps = [];
  page.on("request", (request) => request.url().split("#")[0] === url || mishaps.push(request.url()));
  page.on("console", (message) => mishaps.push(message.text()));
  page.on("pageerror", (error) => mishaps.push(error.message));
  await page.goto(url);

  assert.match(await page.innerText("h1"), /Not ready/);
  assert.match(await page.innerText("#catalog"), /<script>probe\(\)<\/script>/);
  assert.equal(await page.locator("script").count(), 1);
  assert.equal(await page.locator("img, a[href*=probe]").count(), 0);
  assert.ok((await page.locator("#latency .plot").count()) > 0);

  const rows = page.locator("tr[data-status]:visible");
  const everyRow = await rows.count();
  await page.click("#filter label:has-text('Failed')");
  assert.equal(await rows.count(), await page.locator("tr[data-status=fail]").count());
  await page.fill("#filter [type=search]", "PROTOCOL.origin");
  assert.equal(await rows.count(), 1);
  await page.fill("#filter [type=search]", "zzzz");
  assert.ok(await page.isVisible("#no-match"));
  await page.fill("#filter [type=search]", "");
  await page.click("#filter label:has-text('All')");
  assert.equal(await rows.count(), everyRow);

  const dangling = await page.$$eval("a[href^='#']", (links) => links.filter((a) => !document.querySelector(a.hash)).length);
  assert.equal(dangling, 0);
  await page.locator("#fix li:has-text('protocol.origin') a.req").first().click();
  assert.match(await page.innerText("details[open]:target"), /protocol\.origin, in the protocol phase/);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.setViewportSize({ width: 360, height: 740 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.emulateMedia({ media: "print" });
  assert.equal(await background(), "rgb(255, 255, 255)");
  assert.ok(!(await page.isVisible("#filter")));
  assert.deepEqual(mishaps, []);
}

(async () => {
  assert.ok(executablePath, "chromium is not on PATH");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    await use(await browser.newPage());
    console.log("the page works");
  } finally {
    await browser.close();
  }
})();
