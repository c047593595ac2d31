// Holds the C++ source to the order of folders in docs/layers.md. Run it from the repository's root,
// with the files to check.
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';

const TABLE = 'docs/layers.md';
const ROCKSDB_FOLDER = 'storage/rocksdb';

const layers = [...readFileSync(TABLE, 'utf8').matchAll(/^\| `([\w/]+)\/` \|/gm)].map(
  (row) => row[1],
);

/**
 * @param {string} file
 * @returns {string[]} A message for each include that goes the wrong way.
 */
function faultsOf(file) {
  const folder = dirname(file);
  if (!layers.includes(folder)) return [`${file}: its folder is not in ${TABLE}`];
  const includes = [...readFileSync(file, 'utf8').matchAll(/^#include ["<](.+)[">]/gm)];
  return includes.flatMap(([, header]) => {
    if (header.startsWith('rocksdb/') && folder !== ROCKSDB_FOLDER) {
      return `${file}: only ${ROCKSDB_FOLDER} may include ${header}`;
    }
    const isAbove = layers.indexOf(dirname(header)) > layers.indexOf(folder);
    return isAbove ? `${file}: ${header} is in a later folder of ${TABLE}` : [];
  });
}

const sources = process.argv.slice(2).filter((file) => !/^(tests|scripts)\//.test(file));
const faults = sources.flatMap(faultsOf);
for (const fault of faults) console.error(fault);
process.exitCode = faults.length === 0 ? 0 : 1;
