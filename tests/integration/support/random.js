/** The seed of random tests. Set TEST_SEED to explore other inputs, or to repeat a failure. */
export const SEED = Number(process.env.TEST_SEED ?? 1);

/** A seeded generator: a Weyl sequence passed through an integer hash. */
export class Random {
  #state;

  constructor(seed = SEED) {
    this.#state = Math.imul(seed, 0x2c1b3c6d);
  }

  /** A number from 0 up to, but not including, 1. */
  next() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = this.#state;
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  /** An integer from `min` to `max`, both included. */
  int(min, max) {
    return min + Math.floor(this.next() * (max - min + 1));
  }

  chance(probability) {
    return this.next() < probability;
  }

  pick(items) {
    return items[this.int(0, items.length - 1)];
  }

  /** A copy of `items` in random order. */
  shuffle(items) {
    const result = [...items];
    for (let last = result.length - 1; last > 0; last--) {
      const other = this.int(0, last);
      [result[last], result[other]] = [result[other], result[last]];
    }
    return result;
  }

  string(length, alphabet = 'abcdefghijklmnopqrstuvwxyz') {
    const characters = [...alphabet];
    return Array.from({ length }, () => this.pick(characters)).join('');
  }
}
