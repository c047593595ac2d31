import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv/dist/2020.js';
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { clientAs, serverForFile, serverForTest } from '../support/index.js';
import { INCREMENT, SLOW_RULES } from '../support/updates.js';

const server = await serverForFile();
const api = await clientAs(server).get('/_openapi.json');

const operations = Object.entries(api.paths).flatMap(([path, item]) => {
  const { 'x-oai-additionalOperations': others, ...usual } = item;
  return Object.entries({ ...usual, ...others }).map(([method, operation]) => ({
    method: method.toUpperCase(),
    path,
    ...operation,
  }));
});

const resolve = (item) =>
  item?.$ref
    ?.split('/')
    .slice(1)
    .reduce((part, name) => part[name], api) ?? item;
const jsonSchemaOf = (item) => resolve(item)?.content?.['application/json']?.schema;

// In strict mode a misspelled keyword is an error.
const ajv = new Ajv({ allowUnionTypes: true, formats: { password: true } });
ajv.addKeyword('components').addSchema({ components: api.components }, 'api');
const errorsOf = (schema, value) =>
  ajv.validate(`api${schema.$ref}`, value) ? undefined : ajv.errorsText();

test('the description is valid OpenAPI 3.1', async () => {
  assert.deepEqual(await new Validator().validate(structuredClone(api)), { valid: true });
  assert.equal(api.info.version, (await server.get('/')).vendor.version);
  assert.equal(new Set(operations.map((one) => one.operationId)).size, operations.length);
});

test('every route has its line in http/openapi/operations.cpp', () => {
  const table = readFileSync(new URL('../../../http/routing/routes.cpp', import.meta.url), 'utf8');
  const routes = [...table.matchAll(/\{\s*"([A-Z ]+)",\s*"([^"]+)"/g)].flatMap(
    ([, methods, pattern]) => methods.split(' ').map((method) => `${method} ${pattern}`),
  );
  const described = operations.map((one) => `${one.method} ${one['x-route']}`);
  assert.deepEqual(new Set(described), new Set(routes));
});

test('every schema is well formed, and takes its own examples', () => {
  for (const [name, { examples = [] }] of Object.entries(api.components.schemas)) {
    const schema = { $ref: `#/components/schemas/${name}` };
    assert.ok(ajv.getSchema(`api${schema.$ref}`), name);
    for (const example of examples) assert.equal(errorsOf(schema, example), undefined, name);
  }
});

/** The request that an operation's examples make. */
function exampleOf({ method, path, parameters, requestBody }, values = {}) {
  const query = {};
  for (const { name, required, example, schema } of parameters.map(resolve)) {
    if (path.includes(`{${name}}`)) path = path.replace(`{${name}}`, values[name] ?? example);
    else if (required) query[name] = schema.examples[0];
  }
  const body = requestBody && (resolve(jsonSchemaOf(requestBody))?.examples?.[0] ?? {});
  const headers = { destination: 'bridge-7:copy' };
  if (!requestBody?.content['application/octet-stream'])
    return [method, path, { query, body, headers }];
  return [method, path, { headers: { 'content-type': 'application/octet-stream' } }];
}

/** What in a reply goes against the description. */
function faultOf(operation, reply) {
  const response = operation.responses[reply.status];
  if (!response) return `${reply.request}: ${reply.status} is not described: ${reply.text}`;
  const errors = jsonSchemaOf(response) && errorsOf(jsonSchemaOf(response), reply.body);
  return errors && `${reply.request}: ${errors}: ${reply.text}`;
}

/** Makes anew what the examples name, and gives the values that no example can know. */
async function prepare(client, { method, path }) {
  const example = (name) => api.components.schemas[name].examples[0];
  await client.request('DELETE', '/readings');
  if (method === 'PUT' && path === '/{db}') return {};
  await client.put('/readings?partitioned=true&q=2');
  if (method === 'POST' && path === '/{db}') return {};
  const partitioned = path.includes('/_partition/') || method === 'PUT';
  const updates = { stamp: 'function (doc) { return [doc, "seen"]; }' };
  const _attachments = { 'photo.jpg': { data: 'AAAA' } };
  const [doc, design] = await client.save('/readings', [
    { ...example('Document'), _attachments },
    { _id: '_design/reports', ...example('DesignDocument'), updates, options: { partitioned } },
  ]);
  await client.put(`/readings${partitioned ? '/_partition/bridge-7' : ''}/_local/checkpoint`, {});
  const values = { rev: path.includes('{ddoc}') ? design.rev : doc.rev };
  if (path.includes('_local/')) values.rev = '0-1';
  if (path.includes('/_index/')) {
    const { name } = await client.post('/readings/_index', example('NewIndex'));
    Object.assign(values, { ddoc: example('NewIndex').ddoc, index: name });
  } else if (path.startsWith('/_reshard/jobs/')) {
    [{ id: values.job }] = await client.post('/_reshard/jobs', example('NewReshardJob'));
  } else if (path.includes('/_bulk_update/')) {
    const docs = Array.from({ length: 1500 }, (_, n) => ({ _id: `bridge-7:${n}0` }));
    await client.save('/readings', docs);
    await client.save('/readings', [SLOW_RULES]);
    const scope = path.includes('/_partition/') ? '/readings/_partition/bridge-7' : '/readings';
    values.job = (await client.post(`${scope}/_bulk_update`, { selector: {}, ...INCREMENT })).job;
  } else if (path.includes('/_consumers')) {
    const scope = path.includes('/_partition/') ? '/readings/_partition/bridge-7' : '/readings';
    await client.get(`${scope}/_changes`, { consumer: 'mailer', slice: '1/2' });
  } else if (path.endsWith('/_paused')) {
    values.db = '_replicator';
  } else if (path.startsWith('/_scheduler/')) {
    const replication = { ...example('Replication'), continuous: true };
    await client.request('PUT', '/_replicator/bridge-7:r1', { body: replication });
    values.job = (await client.get('/_scheduler/jobs')).jobs[0].id;
  }
  return values;
}

test('the examples work, and each answer is as described', async (t) => {
  const own = await serverForTest(t);
  await own.put('/_reshard/state', { state: 'stopped' });
  const faults = [];
  const failed = [];
  // These need other nodes: see cluster/placement.test.js and cluster/lost-nodes.test.js.
  // Restoring needs a backup: see backup/restore-route.test.js.
  // Stopping a query needs one that runs: see queries/diagnosis.test.js.
  for (const operation of operations.filter(
    ({ path }) => !/\/_(move|drain|accept_loss)$|^\/_(active_queries|backups)\//.test(path),
  )) {
    const values = await prepare(own, operation);
    const [method, path, options] = exampleOf(operation, values);
    const takesRevision = operation.parameters.some((parameter) => parameter.name === 'rev');
    if (takesRevision) options.query.rev = values.rev;
    const reply = await own.request(method, path, options);
    faults.push(faultOf(operation, reply));
    const canSucceed = Object.keys(operation.responses).some((status) => status < '400');
    if (canSucceed && reply.status >= 400) failed.push(`${reply.request}: ${reply.text}`);
  }
  assert.deepEqual(faults.filter(Boolean), []);
  assert.deepEqual(failed, []);
});

test('an operation lists ways to log in exactly if it refuses a caller who has none', async () => {
  await server.put('/readings?partitioned=true');
  const anyone = clientAs(server);
  for (const operation of operations) {
    const reply = await anyone.request(...exampleOf(operation));
    assert.equal(reply.status === 401, operation.security.length > 0, reply.request);
    assert.equal(faultOf(operation, reply), undefined);
  }
});
