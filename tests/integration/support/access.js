import { Client } from './client.js';

export const PASSWORD = 'open-sesame';

export function userPath(name) {
  return `/_users/org.couchdb.user:${name}`;
}

export function userDoc(name, members = {}) {
  return { name, type: 'user', roles: [], password: PASSWORD, ...members };
}

/** The server's URL with this login in it. */
export function urlAs(server, name, password = PASSWORD) {
  return server.url.replace('//', `//${encodeURIComponent(name)}:${encodeURIComponent(password)}@`);
}

/** A client of the same server with this login, or without a name an anonymous one. */
export function clientAs(server, name, password = PASSWORD) {
  return new Client(name ? urlAs(server, name, password) : server.url);
}

/** Creates a user, and returns a client that is logged in as that user. */
export async function createUser(server, name, roles = []) {
  await server.put(userPath(name), userDoc(name, { roles }));
  return clientAs(server, name);
}

/** Changes some members of a user's document. */
export async function editUser(client, name, members) {
  return client.put(userPath(name), { ...(await client.get(userPath(name))), ...members });
}

/** The status of a request. */
export async function statusOf(client, method, path, body, headers) {
  return (await client.request(method, path, { body, headers })).status;
}

/** The `name=value` of the cookie that a reply sets. */
export const cookieOf = (reply) => reply.headers['set-cookie']?.[0].split(';')[0];

/** Resolves to the cookie of a new session. */
export async function logIn(server, name, password = PASSWORD) {
  return cookieOf(
    await clientAs(server).request('POST', '/_session', { body: { name, password } }),
  );
}

/** Whom the server takes a cookie for. */
export async function nameOf(server, cookie) {
  const reply = await clientAs(server).request('GET', '/_session', { headers: { cookie } });
  return reply.body.userCtx.name;
}
