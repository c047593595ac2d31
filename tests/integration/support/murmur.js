const rotateLeft = (bits, by) => (bits << by) | (bits >>> (32 - by));
const scramble = (block) => Math.imul(rotateLeft(Math.imul(block, 0xcc9e2d51), 15), 0x1b873593);

/** MurmurHash3, x86 32-bit, with seed 0, of a string's UTF-8 bytes. */
export function murmur3(text) {
  const bytes = Buffer.from(text);
  const tailLength = bytes.length % 4;
  const tailStart = bytes.length - tailLength;
  let hash = 0;
  for (let offset = 0; offset < tailStart; offset += 4) {
    hash = rotateLeft(hash ^ scramble(bytes.readInt32LE(offset)), 13);
    hash = (Math.imul(hash, 5) + 0xe6546b64) | 0;
  }
  if (tailLength > 0) hash ^= scramble(bytes.readUIntLE(tailStart, tailLength));
  hash ^= bytes.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}
