// Remakes docs/dashboard.png, from a server that it starts and fills with made-up orders:
//
//   node tests/integration/support/dashboard-screenshot.js
//
// The dashboard prefers the font Inter, which is Debian's fonts-inter.
import { fileURLToPath } from 'node:url';
import { Dashboard, launchBrowser } from './browser.js';
import { padded, times } from './data.js';
import { Random } from './random.js';
import { Server } from './server.js';

/** Enough for a resize to be seen half done. */
const ORDERS = 250_000;
const BATCH = 5000;
const CUSTOMERS = `fernhill oakline brightwater tidewell kilnworks redfern larkspur marlow pinegate
  ashgrove stonefly wrenfield copperleaf saltmarsh bluegill harrow millrace quayside thornbury
  elmstead foxglove greyling hollis ironbark juniper kestrel linden moorland nettle osprey`.split(
  /\s+/,
);
const REQUESTS = {
  tidewell: 290,
  fernhill: 110,
  marlow: 75,
  oakline: 60,
  kestrel: 45,
  redfern: 40,
  harrow: 35,
  linden: 30,
};

const random = new Random(1);

/** A few customers have many orders, and thousands have a few. */
function customer() {
  if (random.chance(0.45)) return `shop-${random.int(1, 4000)}`;
  return CUSTOMERS[Math.floor(random.next() ** 1.5 * CUSTOMERS.length)];
}

const order = (number) => ({
  _id: `${customer()}:${padded(number)}`,
  status: random.pick(['new', 'paid', 'shipped', 'returned']),
  total: random.int(100, 40_000) / 100,
  items: times(random.int(1, 6), () => ({ sku: random.string(8), count: random.int(1, 5) })),
});

const server = await new Server().start();
await server.put('/orders', undefined, { partitioned: true, q: 8 });
for (let first = 0; first < ORDERS; first += BATCH) {
  await server.save(
    '/orders',
    times(BATCH, (n) => order(first + n)),
  );
}
for (const field of ['status', 'total'])
  await server.post('/orders/_index', { index: { fields: [field] } });
const asked = [
  ...Object.entries(REQUESTS).flatMap(([key, count]) => times(count, () => key)),
  ...times(700, () => `shop-${random.int(1, 4000)}`),
];
for (const key of random.shuffle(asked)) await server.get(`/orders/_partition/${key}`);

const browser = await launchBrowser();
const tab = await Dashboard.open(browser, server, {
  viewport: { width: 1280, height: 800 },
  deviceScaleFactor: 1.5,
});
await tab.visit('/db/orders');
await tab.press('Resize');
await tab.answer('Resize', { Shards: '23' });
await tab.page.locator('[role=progressbar]:not([aria-valuenow="0"])').waitFor();
// The page stops following the job, which could otherwise end before the picture is taken.
await tab.page.route('**/_reshard/jobs', () => {});
await tab.page.mouse.move(0, 0);
const { y, height } = await tab.find('region', 'Shards').boundingBox();
const clip = { x: 0, y: 0, width: 1280, height: y + height + 14 };
const path = fileURLToPath(new URL('../../../docs/dashboard.png', import.meta.url));
await tab.page.screenshot({ path, clip, fullPage: true, animations: 'disabled' });
await browser.close();
await server.stop();
