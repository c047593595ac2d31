import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after } from 'node:test';
import { chromium } from 'playwright-core';
import { patience } from './patience.js';
import { until } from './replication.js';
import { ADMIN } from './server.js';

/** `CHROMIUM` names the browser's program. Otherwise it is the `chromium` on the path. */
export function launchBrowser() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, 'Install Chromium, or set CHROMIUM to its program.');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** One user's tab on the dashboard. Controls are found as a user finds them, by role and name. */
export class Dashboard {
  /** Script errors, refusals by the content security policy, and requests to other servers. */
  faults = [];

  /** `login` is `null` for a visitor who has not logged in. The rest are Playwright's options. */
  static async open(browser, server, { login = ADMIN, ...options } = {}) {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 900 },
      ...options,
    });
    context.setDefaultTimeout(patience(30_000));
    if (login) {
      const data = { name: login.user, password: login.password };
      await context.request.post(`${server.url}/_session`, { data, failOnStatusCode: true });
    }
    return new Dashboard(await context.newPage(), server.url);
  }

  constructor(page, origin) {
    Object.assign(this, { page, origin });
    page.on('pageerror', (error) => this.faults.push(error.stack));
    page.on('console', (message) => {
      if (/Content Security Policy/i.test(message.text())) this.faults.push(message.text());
    });
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== origin) this.faults.push(request.url());
    });
  }

  /** Resolves once the page at the address, such as `/db/orders/query`, has been built. */
  async visit(address) {
    await this.page.goto('about:blank');
    await this.page.goto(`${this.origin}/_utils/#${address}`);
    await this.page.locator('main:not([aria-busy]) h1').waitFor();
  }

  /** Another tab of the same browser, at the same address. Its faults count as this one's. */
  async duplicate() {
    const other = new Dashboard(await this.page.context().newPage(), this.origin);
    other.faults = this.faults;
    await other.visit(new URL(this.page.url()).hash.slice(1));
    return other;
  }

  /**
   * Holds back the tab's next request with this method and a path that ends so. `reached` resolves
   * to its URL once it is held, and `release()` lets it go on.
   */
  async hold(method, ending) {
    let arrive, release;
    let isArmed = true;
    const reached = new Promise((resolve) => (arrive = resolve));
    const released = new Promise((resolve) => (release = resolve));
    await this.page.route(
      (url) => url.pathname.endsWith(ending),
      async (route) => {
        if (isArmed && route.request().method() === method) {
          isArmed = false;
          arrive(new URL(route.request().url()));
          await released;
        }
        await route.fallback();
      },
    );
    return { reached, release };
  }

  /** The message that says how the last action ended. */
  get toast() {
    return this.page.locator('#toasts');
  }

  /** The topmost dialog. */
  get dialog() {
    return this.page.locator('dialog[open]').last();
  }

  /** The topmost dialog, or else the page unless it is being replaced. */
  get #active() {
    return this.page.locator('dialog[open], body:not(:has(dialog[open], main[aria-busy]))').last();
  }

  find(role, name) {
    return this.#active.getByRole(role, { name, exact: true });
  }

  field(label) {
    return this.#active
      .getByLabel(label, { exact: true })
      .and(this.page.locator('input, select, textarea'));
  }

  press(name) {
    return this.find('button', name).click();
  }

  follow(name) {
    return this.find('link', name).click();
  }

  /** Fills fields by their labels, in order. `true` ticks a box, and `[text]` picks from a list. */
  async fill(values) {
    for (const [label, value] of Object.entries(values)) {
      if (value === true) await this.field(label).check();
      else if (Array.isArray(value)) await this.field(label).selectOption({ label: value[0] });
      else await this.field(label).fill(value);
    }
  }

  /** Replaces a part of a box's text. */
  async edit(label, from, to) {
    const box = this.field(label);
    await box.fill((await box.inputValue()).replace(from, to));
  }

  /** Saves the document, and waits until the box shows the revision that this makes. */
  async saveAs(generation, button = 'Save') {
    await this.press(button);
    await this.holds('JSON', RegExp(`"_rev": "${generation}-`));
  }

  /** Opens the dialog that attaches a file, and chooses one with this name and text. */
  async chooseFile(name, text) {
    await this.press('Attach a file');
    await this.field('File').setInputFiles({
      name,
      mimeType: 'text/plain',
      buffer: Buffer.from(text),
    });
  }

  /** Fills the open dialog, presses its button, and waits until it has closed. */
  async answer(verb, values = {}) {
    const dialog = this.page.locator('dialog[open]');
    await dialog.waitFor();
    await this.fill(values);
    await this.press(verb);
    await dialog.waitFor({ state: 'detached' });
  }

  /** Waits until the element's text matches. */
  shows(locator, pattern) {
    return until(async () => assert.match(await locator.innerText(), pattern));
  }

  /** Waits until a field's text matches. */
  holds(label, pattern) {
    return until(async () => assert.match(await this.field(label).inputValue(), pattern));
  }

  /** Waits until a column of the table in `region` holds these texts. */
  column(number, expected, region = this.#active) {
    const cells = region.locator(`tbody td:nth-child(${number})`);
    return until(async () => assert.deepEqual(await cells.allTextContents(), expected));
  }
}

/**
 * Starts a browser that lasts until the file's tests end. Resolves to `open(t, address, options)`,
 * whose tab lasts until the test `t` ends, and fails it if the page had a fault. `options.server`
 * takes the place of the file's.
 */
export async function dashboardForFile(server) {
  const browser = await launchBrowser();
  after(() => browser.close());
  return async (t, address, { server: own = server, ...options } = {}) => {
    const tab = await Dashboard.open(browser, own, options);
    t.after(async () => {
      await tab.page.context().close();
      assert.deepEqual(tab.faults, []);
    });
    await tab.visit(address);
    return tab;
  };
}
