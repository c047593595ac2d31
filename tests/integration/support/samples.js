// Data with the shapes of the examples in Cloudant's guide to partition keys.
import { Random } from './random.js';

const START = Date.UTC(2024, 2, 1);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const skewed = (random, values) => values[Math.floor(random.next() ** 3 * values.length)];

export function orders(count = 20_000) {
  const random = new Random(1);
  return times(count, (i) => ({
    order_id: `o${100_000 + i}`,
    customer_id: `c${Math.floor(random.next() ** 2 * 2500)}`,
    status: random.pick(['new', 'paid', 'shipped', 'returned']),
    country_code: skewed(random, ['US', 'DE', 'GB', 'FR', 'JP', 'BR', 'IN', 'CA']),
    total: random.int(100, 4000) / 100,
  }));
}

/** 1,000 devices that each report 30 times, over 10 days. */
export function readings() {
  const random = new Random(2);
  const regions = times(1000, () => skewed(random, ['east', 'west', 'north', 'south']));
  return times(30_000, (i) => {
    const time = new Date(START + i * 28_800).toISOString();
    return {
      reading_id: `r${i}`,
      device_id: `d${i % 1000}`,
      date: time.slice(0, 10),
      region: regions[i % 1000],
      time,
    };
  });
}

export function accounts() {
  const random = new Random(3);
  return times(6000, (i) => ({
    user_id: i,
    email: `${random.string(8)}@example.org`,
    plan: skewed(random, ['free', 'team', 'business']),
    verified: random.chance(0.8),
  }));
}
