// node browser.mjs SCENARIO PAGE: opens a report in headless Chromium and checks what a user would see.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

const { chromium } = createRequire(resolve(".toolchain/browser/index.js"))("playwright-core");
const [scenario, file] = process.argv.slice(2);
const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium || command -v chromium-browser").toString().trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true });
const [url, faults] = [pathToFileURL(file).href, []];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("request", (request) => request.url() !== url && faults.push(`it asked for ${request.url()}`));

const drawn = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
const screenshot = (name) => drawn().then(() => page.screenshot({ path: `target/screenshots/${name}.png`, fullPage: true }));
const rowNames = () => page.$$eval("#table .body .row > :first-child", (cells) => cells.map((cell) => cell.lastChild.textContent));
const span = () => page.evaluate(() => timeline.view().to - timeline.view().from);

// Moves to a place on a canvas, given as a fraction of its width and pixels from its top.
async function point(id, fraction, y) {
  await page.locator(`#${id}`).scrollIntoViewIfNeeded();
  const box = await page.locator(`#${id}`).boundingBox();
  const place = [box.x + box.width * fraction, box.y + y];
  await page.mouse.move(...place);
  return place;
}

const scenarios = {
  async gemm() {
    assert.deepEqual(await rowNames(), ["gemm_tiled", "k_loop", "load_tiles", "wait_tiles", "multiply", "store"]);
    assert.ok(await page.isVisible("#synthetic"));
    await screenshot("gemm");
    await page.mouse.click(...(await point("flame", 0.7, 55)));
    assert.equal(await page.textContent("#details h2"), "k_loop › multiply");
    assert.match(await page.textContent("#details"), /lds stall/);

    const whole = await span();
    await page.click("#slowest");
    const longest = await page.evaluate(() => state.selected.row.duration.max);
    assert.equal(await span(), 3 * longest);
    await screenshot("gemm-slowest");
    await page.click("#fit");
    await point("timeline", 0.5, 45);
    assert.match(await page.textContent("#tip"), /^k_loop[\d,]+ cycles.*CU 0 SIMD 0 slot 0 wave 0/);
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -100);
    await page.keyboard.up("Control");
    await drawn();
    assert.ok((await span()) < 0.7 * whole);
    await page.mouse.click(...(await point("timeline", 0.5, 45)));
    assert.equal(await page.textContent("#details h2"), "k_loop");

    await page.click("#table .head >> text=Self");
    assert.equal((await rowNames())[0], "k_loop › multiply");
    await page.fill("#search", "TILES");
    assert.deepEqual(await rowNames(), ["k_loop › load_tiles", "k_loop › wait_tiles"]);
    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize({ width: 800, height: 900 });
    await screenshot("gemm-dark-narrow");
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  },

  async samples() {
    await page.click("#table .body >> text=multiply");
    await screenshot("samples");
    const details = await page.innerText("#details");
    for (const part of [/95%/, /Hottest lines/i, /gemm_tiled\.hip:\d+/, /waitcnt/]) assert.match(details, part);
    assert.ok(!(await page.isVisible("#timeline")));
  },

  async names() {
    const names = await rowNames();
    assert.deepEqual([names.length, names[1]], [5, "</script><!--<img src=x onerror=window.ran=1>"]);
    await page.mouse.click(...(await point("flame", 0.05, 33)));
    for (const place of ["#tip > :first-child", "#details h2"]) assert.equal(await page.textContent(place), names[1]);
    assert.deepEqual(await page.evaluate(() => [window.ran, document.images.length]), [undefined, 0]);
    await screenshot("names");
  },

  async empty() {
    assert.match(await page.innerText("#remarks"), /holds no wave/);
    await screenshot("empty");
  },

  async host() {
    assert.match(await page.innerText("#host"), /step\s+1\s+2.5 ms\s+solve\s+1\s+1 ms/);
    await point("timeline", 0.5, 45);
    assert.match(await page.textContent("#tip"), /^solve1 ms.*at 500,000$/);
    await screenshot("host");
  },

  async million() {
    assert.equal(await page.evaluate(() => timeline.view().slices), 1_000_032);
    await screenshot("million");
    const zooms = await page.evaluate(() => {
      let searches = 0;
      const search = Slices.prototype.firstEndingAfter;
      Slices.prototype.firstEndingAfter = function (row, time, low) {
        searches++;
        return search.call(this, row, time, low);
      };
      return Array.from({ length: 12 }, () => {
        const start = performance.now();
        searches = 0;
        timeline.surface.drawNow();
        const frame = { searches, milliseconds: performance.now() - start };
        byId("zoom-in").click();
        return frame;
      });
    });
    // At most 40 rows of 1,400 pixels are in view.
    assert.ok(zooms[0].searches > 1000 && zooms.every((frame) => frame.searches < 40 * 1400), JSON.stringify(zooms));
    const loaded = await page.evaluate(() => performance.getEntriesByType("navigation")[0].loadEventEnd);
    console.log(`loaded in ${Math.round(loaded)} ms; frames take ${zooms.map((frame) => Math.round(frame.milliseconds))} ms`);
    await screenshot("million-zoomed");
    await page.check("#compact");
    await screenshot("million-compact");
  },
};

try {
  await page.goto(url);
  await drawn();
  assert.deepEqual(faults, []);
  await scenarios[scenario]();
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
