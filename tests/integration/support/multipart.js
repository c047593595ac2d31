import assert from 'node:assert/strict';

/**
 * The parts of a multipart body, each as `{headers, body}` with the header names in lower case.
 * A `body` is parsed JSON, further parts, or text. Boundaries are left out of the headers.
 */
export function parseMultipart(text) {
  const [delimiter] = /^--.+/m.exec(text);
  const sections = `\r\n${text}`.split(`\r\n${delimiter}`).slice(1);
  assert.equal(sections.pop().trim(), '--', 'no closing boundary');
  return sections.map((section) => {
    const split = section.indexOf('\r\n\r\n');
    const lines = section.slice(2, split).split('\r\n');
    const headers = Object.fromEntries(
      lines.map((line) => {
        const [, name, value] = /^(.+?): (.*?)(; boundary=.*)?$/.exec(line);
        return [name.toLowerCase(), value];
      }),
    );
    const content = section.slice(split + 4);
    const type = headers['content-type'];
    if (type.startsWith('multipart/')) return { headers, body: parseMultipart(content) };
    return { headers, body: type.startsWith('application/json') ? JSON.parse(content) : content };
  });
}

/** Options for `Client.request` that send a document, and after it the bytes of its attachments. */
export function multipartRequest(doc, files, { quoted = true } = {}) {
  const boundary = 'next-part';
  const pieces = [
    `--${boundary}\r\nContent-Type: application/json\r\n\r\n${JSON.stringify(doc)}`,
    ...files.flatMap((bytes) => [`\r\n--${boundary}\r\n\r\n`, bytes]),
    `\r\n--${boundary}--`,
  ];
  return {
    body: Buffer.concat(pieces.map((piece) => Buffer.from(piece))),
    headers: {
      'content-type': `multipart/related; boundary=${quoted ? `"${boundary}"` : boundary}`,
    },
  };
}
