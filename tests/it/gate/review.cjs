// Reads a hostile server's review: our page, and our Markdown as GitHub's parser renders it.
const assert = require("node:assert/strict");
const { existsSync } = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [ours, markdown] = process.argv.slice(2).map((file) => pathToFileURL(file).href);
const folders = process.env.PATH.split(path.delimiter);
const executablePath = folders.map((folder) => path.join(folder, "chromium")).find(existsSync);

(async () => {
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage({ viewport: { width: 360, height: 740 } });
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    for (const url of [markdown, ours]) {
      await page.goto(url);
      assert.match(await page.innerText("h1, h2"), /Drifted/);
      assert.equal(await page.locator("img, a, details, pre, li script").count(), 0);
      assert.match((await page.locator("del").allInnerTexts()).join("|"), /^notes[^|]*$/);
      assert.match((await page.locator("ins").allInnerTexts()).join(""), /<script>probe.*LAST/s);
    }
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    const isCut = (items) => items.some((item) => item.scrollWidth > item.clientWidth);
    assert.equal(await page.$$eval("li", isCut), false);
    assert.deepEqual(requests, [markdown, ours]);
    console.log("both are text");
  } finally {
    await browser.close();
  }
})();
