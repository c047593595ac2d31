// The alert rules and the Grafana dashboard, judged by promtool and against a real node's metrics.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { backingUpTo, newDestination } from '../support/backup.js';
import { clusterForTest } from '../support/cluster.js';
import { designDoc, fileWith, TREES } from '../support/index.js';
import { until } from '../support/load.js';
import { Metrics } from '../support/metrics.js';

const pathOf = (name) => fileURLToPath(new URL(`../../../monitoring/${name}`, import.meta.url));
const ALERTS = pathOf('alerts.yml');
const rules = readFileSync(ALERTS, 'utf8');
const queries = JSON.parse(readFileSync(pathOf('grafana-dashboard.json'), 'utf8'))
  .panels.flatMap(({ targets }) => targets)
  .map(({ expr }) => expr.replaceAll('$__rate_interval', '1m'));

/** JSON is YAML too. */
const yamlFile = (value) => fileWith('rules.yml', JSON.stringify(value));
const promtool = (...args) => promisify(execFile)('promtool', args);

const LATENCY = 'sectional_http_request_duration_seconds_bucket{scope="partition",';

/** For each alert, its series with their values by the minute: when all is well, and when it is not. */
const CASES = {
  NodeDown: { 'up{job="sectional"}': ['1x120', '0x120'] },
  WritesRefused: { sectional_store_writable: ['1x120', '0x120'] },
  DiskFilling: {
    sectional_disk_free_bytes: ['300x120', '300-1x120'],
    sectional_disk_size_bytes: ['1000x120', '1000x120'],
  },
  ShardsUnwritable: { 'sectional_cluster_shards{state="unwritable"}': ['0x120', '2x120'] },
  ShardsUnsettled: { 'sectional_cluster_shards{state="unsettled"}': ['0x100 2x20', '2x120'] },
  NotServing: { sectional_cluster_lease: ['1x120', '0x120'] },
  EtcdUnusable: { 'sectional_cluster_etcd{state="away"}': ['0x120', '1x120'] },
  BackupFailing: { sectional_backup_failing: ['0x120', '1x120'] },
  ServerErrors: {
    'sectional_http_responses_total{code="200"}': ['0+1000x120', '0+1000x120'],
    'sectional_http_responses_total{code="503"}': ['0+1x120', '0+50x120'],
  },
  SlowPartitionRequests: {
    [`${LATENCY}le="1"}`]: ['0+100x120', '0+90x120'],
    [`${LATENCY}le="5"}`]: ['0+100x120', '0+100x120'],
    [`${LATENCY}le="+Inf"}`]: ['0+100x120', '0+100x120'],
  },
  Overloaded: { 'sectional_limit_refusals_total{limit="queue"}': ['7x120', '0+1x120'] },
  IndexBehind: { sectional_index_lag_documents: ['500x120', '50000x120'] },
  ReplicationCrashing: {
    'sectional_jobs{type="replication",state="crashing"}': ['0x120', '1x120'],
  },
  FilesRunningOut: {
    'process_open_fds{job="sectional"}': ['50x120', '95x120'],
    'process_max_fds{job="sectional"}': ['100x120', '100x120'],
  },
};

test('each alert fires for its fault, and none fires otherwise', async () => {
  assert.deepEqual(rules.match(/(?<=alert: Sectional)\w+/g), Object.keys(CASES));
  const tests = Object.entries(CASES).flatMap(([name, series]) =>
    [0, 1].map((isFaulty) => ({
      interval: '1m',
      input_series: Object.entries(series).map(([one, values]) => ({
        series: one,
        values: values[isFaulty],
      })),
      promql_expr_test: [
        {
          expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
          eval_time: '2h',
          exp_samples: isFaulty ? [{ labels: `{alertname="Sectional${name}"}`, value: 1 }] : [],
        },
      ],
    })),
  );
  await promtool('check', 'rules', ALERTS);
  await promtool('test', 'rules', yamlFile({ rule_files: [ALERTS], tests }));
});

test("the dashboard's queries are valid", async () => {
  const records = queries.map((expr, n) => ({ record: `panel:${n}`, expr }));
  const { stdout } = await promtool(
    'check',
    'rules',
    yamlFile({ groups: [{ name: 'all', rules: records }] }),
  );
  assert.match(stdout, RegExp(`${queries.length} rules found`));
});

test('a node has every metric that they name', async (t) => {
  const { settings } = backingUpTo(newDestination(), { 'couchdb/os_process_timeout': 600_000 });
  const [node] = (await clusterForTest(t, 1, { settings })).nodes;
  await node.createDatabase({ q: 1 }, [
    ...TREES,
    designDoc('d', { map: 'function () { for (;;); }' }),
  ]);
  const named = new Set(`${rules} ${queries}`.match(/\b(sectional|process)_\w+/g));
  await until(
    async () => {
      const metrics = await Metrics.of(node);
      return [...named].every((name) => metrics.all(name).length > 0);
    },
    `it has ${[...named]}`,
  );
});
