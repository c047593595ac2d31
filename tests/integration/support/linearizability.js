// Checks that the recorded operations on one document could have happened one at a time.
//
// An operation is {start, end, kind, outcome}. A read has the `rev` that it saw, or null for none. A write has the `parent`
// that it named and a unique `value`; its outcome is 'ok' with its `rev`, 'conflict', or 'unknown'. A read also has the
// `value` that it saw. Since every write names its parent, the writes that took effect form one chain, and no search is
// needed: each must be able to take effect between the operations that saw the one before and those that saw it.

const generationOf = (rev) => (rev === null ? 0 : Number.parseInt(rev));

/** The revision of each generation that anything shows to have existed. */
function chainOf(operations, fail) {
  const chain = [null];
  const note = (rev) => {
    const generation = generationOf(rev);
    if (chain[generation] !== undefined && chain[generation] !== rev)
      fail(`both ${chain[generation]} and ${rev} existed`);
    chain[generation] = rev;
  };
  for (const { outcome, rev, kind, parent } of operations) {
    if (outcome === 'ok') note(rev);
    if (kind === 'write') note(parent);
  }
  return chain;
}

/** When the write of a revision can have taken effect. */
function windowOf(rev, parent, operations, fail) {
  const writes = operations.filter((one) => one.kind === 'write' && one.parent === parent);
  const acknowledged = writes.filter((one) => one.outcome === 'ok');
  if (acknowledged.length > 1) fail(`two writes on ${parent} were acknowledged`);
  const values = new Set(
    operations.filter((one) => one.outcome === 'ok' && one.rev === rev).map((one) => one.value),
  );
  const write = writes.find((one) => one.outcome !== 'conflict' && values.has(one.value));
  if (values.size !== 1 || write === undefined) fail(`${rev} is not what one write made`);
  return { earliest: write.start, latest: write.outcome === 'ok' ? write.end : Infinity };
}

/** Throws unless the history is linearizable. */
export function checkHistory(id, operations) {
  const fail = (why) => {
    throw new Error(`The history of ${id} is not linearizable: ${why}`);
  };
  const chain = chainOf(operations, fail);
  const windows = Array.from(chain, (rev, generation) => {
    if (rev === undefined) fail(`generation ${generation} was skipped`);
    return generation === 0
      ? { earliest: -Infinity, latest: -Infinity }
      : windowOf(rev, chain[generation - 1], operations, fail);
  });
  // A write that nothing saw may have been the last.
  const unseen = operations.filter(
    (one) => one.outcome === 'unknown' && one.kind === 'write' && one.parent === chain.at(-1),
  );
  windows.push({ earliest: Math.min(...unseen.map((one) => one.start)), latest: Infinity });

  for (const { kind, outcome, rev, parent, start, end } of operations) {
    const before = (generation) =>
      (windows[generation].latest = Math.min(windows[generation].latest, end));
    if (outcome === 'conflict') before(generationOf(parent) + 1);
    if (kind !== 'read' || outcome !== 'ok') continue;
    before(generationOf(rev));
    const next = windows[generationOf(rev) + 1];
    next.earliest = Math.max(next.earliest, start);
  }
  let now = -Infinity;
  windows.forEach(({ earliest, latest }, generation) => {
    now = Math.max(now, earliest);
    if (now > latest)
      fail(
        `no moment fits the write of ${chain[generation] ?? 'a revision that a conflict implies'}`,
      );
  });
}
