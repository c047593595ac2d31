import { createHash } from 'node:crypto';

const DEVICES_A_PARTITION = 5;
const READINGS_A_DEVICE = 20;
export const READINGS_A_PARTITION = DEVICES_A_PARTITION * READINGS_A_DEVICE;

const FIRST_READING_AT = Date.UTC(2024, 0, 1);
const SITES = ['north quay', 'old mill', 'ring road', 'river crossing', 'south depot'];

/** @typedef {ReturnType<typeof reading>} Reading */

/** @param {number} index */
export const partitionKey = (index) => `bridge-${String(index).padStart(5, '0')}`;

/** @param {number} rank */
export const partitionOf = (rank) => Math.floor(rank / READINGS_A_PARTITION);

/**
 * A sensor reading of about 480 bytes, the same on every run. Ids, and the view's keys, sort in the
 * order of `rank`, so the right answer to a range query is a run of ranks.
 * @param {number} rank
 */
export function reading(rank) {
  const noise = createHash('sha512').update(String(rank)).digest();
  const hundredths = (/** @type {number} */ slot) => (noise.readUInt16LE(2 * slot) % 10_000) / 100;
  const bridge = partitionKey(partitionOf(rank));
  const deviceNumber = Math.floor(rank / READINGS_A_DEVICE);
  const device = `device-${String(deviceNumber).padStart(6, '0')}`;
  const ts = new Date(FIRST_READING_AT + (rank % READINGS_A_DEVICE) * 60_000).toISOString();
  return {
    _id: `${bridge}:${device}-${ts}`,
    type: 'reading',
    bridge,
    device,
    ts,
    value: hundredths(0),
    unit: 'microstrain',
    site: { name: SITES[deviceNumber % SITES.length], span: deviceNumber % 12, side: 'upstream' },
    weather: { celsius: hundredths(1), humidity: hundredths(2), wind: hundredths(3) },
    health: {
      battery: hundredths(4),
      signal: 0 - hundredths(5),
      firmware: '4.2.17',
      status: 'nominal',
    },
    samples: [6, 7, 8, 9, 10, 11].map(hundredths),
    trace: noise.toString('hex', 48),
  };
}

/**
 * @param {number} first
 * @param {number} count
 */
export const readings = (first, count) =>
  Array.from({ length: count }, (_, n) => reading(first + n));

/**
 * Every reading, in batches, in the order of time: as from live sensors, a batch spreads over many
 * partitions.
 * @param {number} total
 * @param {number} batchSize
 */
export function* arrivals(total, batchSize) {
  const devices = total / READINGS_A_DEVICE;
  for (let start = 0; start < total; start += batchSize) {
    yield Array.from({ length: Math.min(batchSize, total - start) }, (_, offset) => {
      const arrival = start + offset;
      return reading((arrival % devices) * READINGS_A_DEVICE + Math.floor(arrival / devices));
    });
  }
}
