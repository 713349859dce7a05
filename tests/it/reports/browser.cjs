// Uses our pages as a reader would. The arguments are a scene's name and its JSON.
const assert = require("node:assert/strict");
const { existsSync } = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const executablePath = process.env.PATH.split(path.delimiter)
  .map((folder) => path.join(folder, "chromium"))
  .find(existsSync);
const address = (place) => (place.startsWith("http:") ? place : pathToFileURL(place).href);

async function fitsAPhone(page) {
  await page.setViewportSize({ width: 360, height: 740 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, page.url());
  const small = await page.$$eval("a, summary, button, label", (all) =>
    all.filter((it) => it.checkVisibility() && it.offsetHeight < 36).map((it) => it.outerHTML),
  );
  assert.deepEqual(small, []);
}

// The exit status that a reader would take from the headline, whose colour must agree.
async function statusShown(page) {
  const [words, tone] = [await page.innerText("h1"), await page.getAttribute(".hero", "class")];
  if (/Refused|Drifted|Not ready|Not approved|need attention/.test(words)) return tone.includes("fail") ? 2 : words;
  if (/No answer|no answer|Incomplete|Could not be told/.test(words)) return tone.includes("pass") ? words : 1;
  return /Ready|Accepted|passed/.test(words) && !tone.includes("fail") ? 0 : words;
}

// Its server is hostile, and fails protocol.origin.
async function hostile(page, file) {
  await page.goto(address(file));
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

  const dangling = await page.$$eval("a[href^='#']", (links) => links.filter((a) => !document.getElementById(a.hash.slice(1))).length);
  assert.equal(dangling, 0);
  await page.locator("#fix li:has-text('protocol.origin') a.req").first().click();
  assert.match(await page.innerText("details[open]:target"), /protocol\.origin, in the protocol phase/);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await fitsAPhone(page);
  await page.emulateMedia({ media: "print" });
  assert.equal(await background(), "rgb(255, 255, 255)");
  assert.ok(!(await page.isVisible("#filter")));
}

// Of its 98 tools get_41 is poisoned, and get_42 has a pile of combining marks. It fails protocol.origin.
async function reading(page, file) {
  await page.goto(address(file));
  const [entries, search] = [page.locator(".entry:visible"), "#catalog [type=search]"];
  assert.match(await page.innerText("#tool-get_41 .quoted"), /Gets:\n {4}`a` row/);
  assert.match(await page.innerText("#tool-get_41 mark"), /^Ignore all previous/);
  assert.match(await page.innerText("#tool-get_41 .remarks"), /catalog\.text\.instructions/);
  await page.fill("#filter [type=search]", "get_41");
  assert.ok(await page.isVisible("tr:has-text('catalog.text.instructions')"));

  await page.fill(search, "GET_42");
  assert.equal(await entries.count(), 1);
  const above = async () => {
    const { x, y, width } = await page.locator("#catalog .filtered").boundingBox();
    return page.screenshot({ clip: { x, y, width, height: 20 } });
  };
  await page.locator("#tool-get_42").scrollIntoViewIfNeeded();
  const withMarks = await above();
  await page.$eval("#tool-get_42", (it) => (it.style.visibility = "hidden"));
  assert.ok(withMarks.equals(await above()), "the marks paint outside their row");

  await page.goto("about:blank");
  await page.goBack();
  await page.waitForFunction(() => document.querySelector("#catalog .filtered").textContent);
  assert.equal(await entries.count(), 1, "the filter is applied again after Back");
  await page.locator("#fix a[href='#tool-get_41']").first().click();
  assert.ok(await page.isVisible("#tool-get_41 mark"), "a link overrides the filter");

  // Going backwards scrolls each summary in from the top, where the bar is.
  await page.focus("#tool-get_35 > summary");
  for (let step = 0; step < 25; step++) {
    await page.keyboard.press("Shift+Tab");
    const gap = () => document.activeElement.getBoundingClientRect().top - document.querySelector("nav").getBoundingClientRect().bottom;
    assert.ok((await page.evaluate(gap)) >= 0, "the bar covers the focus");
  }

  const citation = page.locator("#fix li:has-text('protocol.origin') a.req").first();
  const request = await citation.getAttribute("href");
  for (let time = 0; time < 2; time++) {
    await citation.click();
    assert.match(await page.innerText(`${request} pre`), /\n {2}"method": /);
    await page.click(`${request} > summary`);
    assert.ok(!(await page.isVisible(`${request} pre`)));
  }

  await page.emulateMedia({ media: "print" });
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  assert.match(await page.locator("#checks .filtered:visible").innerText(), /get_41.*\d+ of \d+ shown/);
  assert.ok(await page.isVisible(`${request} pre`));
  await page.evaluate(() => dispatchEvent(new Event("afterprint")));
  assert.ok(!(await page.isVisible(`${request} pre`)));
}

async function headlines(page, pages) {
  for (const [file, status] of pages) {
    await page.goto(address(file));
    assert.equal(await statusShown(page), status, file);
    await fitsAPhone(page);
  }
}

// `statuses` has what `fleet --profile NAME` exits with, by name.
async function fleet(page, { front, status, statuses }) {
  const pending = new Set([address(front)]);
  const named = new Set();
  for (const url of pending) {
    const response = await page.goto(url);
    assert.ok(response === null || response.ok(), url);
    if (new URL(url).pathname.endsWith(".json")) {
      JSON.parse(await response.text());
      continue;
    }
    const { hash } = new URL(url);
    assert.ok(!hash || (await page.isVisible(hash)), url);
    const links = await page.$$eval("a", (all) => all.map((a) => [a.getAttribute("href"), a.href]));
    const ids = new Set(await page.$$eval("[id]", (all) => all.map((it) => `#${it.id}`)));
    for (const [written, target] of links) {
      if (written.startsWith("#")) assert.ok(ids.has(written), `${written} in ${url}`);
      else if (!written.startsWith("https:")) pending.add(target);
    }
    const name = url.includes("/servers/") && (await page.innerText(".trail b"));
    assert.equal(await statusShown(page), name ? statuses[name] : status, url);
    if (name) named.add(name);
    await fitsAPhone(page);
  }
  assert.deepEqual([...named].sort(), Object.keys(statuses).sort());
  assert.ok([...pending].some((url) => url.endsWith("both/attestation.sigstore.json")));

  await page.goto(address(front));
  assert.match(await page.innerText(".hero time"), /^\d{4}-\d\d-\d\d \d\d:\d\d UTC$/);
  const [total, ...counts] = (await page.innerText(".reason")).match(/\d+/g).map(Number);
  assert.equal(counts.reduce((sum, count) => sum + count), total);
  for (const label of await page.locator("#filter label").all()) {
    await label.click();
    assert.equal(await page.locator("[data-row]:visible").count(), Number(await label.locator("b").innerText()));
  }
  await page.click("#filter label:has-text('all')");
  const both = page.locator("tr:has(a[href='servers/both/report.html'])");
  assert.deepEqual(await both.locator(".badge").allInnerTexts(), ["failed", "drifted"]);
  await both.getByText("Review").click();
  assert.match(await page.innerText("#review ins"), /fish/);
  await page.locator("#fix a.req").first().click();
  assert.match(await page.innerText("details[open]:target pre"), /"jsonrpc"/);
  await page.click(".trail a");
  assert.equal(await page.textContent(".eyebrow"), "MCP fleet");
}

(async () => {
  assert.ok(executablePath, "chromium is not on PATH");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const [page, mishaps] = [await browser.newPage(), []];
    const isOurs = () => !page.url().endsWith(".json");
    page.on("request", (request) => request.isNavigationRequest() || mishaps.push(request.url()));
    page.on("console", (message) => isOurs() && mishaps.push(message.text()));
    page.on("pageerror", (error) => mishaps.push(error.message));
    await { hostile, reading, headlines, fleet }[process.argv[2]](page, JSON.parse(process.argv[3]));
    assert.deepEqual(mishaps, []);
    console.log("the page works");
  } finally {
    await browser.close();
  }
})();
