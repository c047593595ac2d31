import assert from 'node:assert/strict';

const LABEL = /(\w+)="((?:[^"\\\n]|\\["\\n])*)",?/g;
const SAMPLE = new RegExp(`^(?<name>\\w+)(?<labels>\\{(?:${LABEL.source})+\\})? (?<value>\\S+)$`);

function parseSample(line) {
  const {
    name,
    labels = '',
    value,
  } = SAMPLE.exec(line)?.groups ?? assert.fail(`Bad line: ${line}`);
  const pairs = [...labels.matchAll(LABEL)].map(([, key, text]) => [key, JSON.parse(`"${text}"`)]);
  return { name, labels: Object.fromEntries(pairs), value: Number(value) };
}

/** The samples of one scrape. */
export class Metrics {
  static async of(client, node = '_local') {
    const reply = await client.request('GET', `/_node/${node}/_prometheus`);
    assert.equal(reply.status, 200, reply.text);
    assert.match(reply.headers['content-type'], /^text\/plain; version=0\.0\.4/);
    return new Metrics(reply.text);
  }

  /** The samples of one scrape of each node. */
  static async ofEveryNode(client) {
    const { all_nodes: nodes } = await client.get('/_membership');
    const scrapes = await Promise.all(nodes.map((node) => Metrics.of(client, node)));
    return new Metrics(scrapes.map(({ text }) => text).join(''));
  }

  constructor(text) {
    this.text = text;
    const lines = text.trimEnd().split('\n');
    this.samples = lines.filter((line) => !line.startsWith('#')).map(parseSample);
  }

  /** The samples of this name that have these labels, and perhaps others. */
  all(name, labels = {}) {
    return this.samples.filter(
      (sample) =>
        sample.name === name &&
        Object.entries(labels).every(([label, value]) => sample.labels[label] === value),
    );
  }

  /** Their sum. */
  value(name, labels) {
    return this.all(name, labels).reduce((total, sample) => total + sample.value, 0);
  }
}

/** Runs `action`, and returns a function that tells by how much it raised a metric. */
export async function growthDuring(client, action, scrape = Metrics.of) {
  const before = await scrape(client);
  await action();
  const after = await scrape(client);
  return (name, labels) => after.value(name, labels) - before.value(name, labels);
}
