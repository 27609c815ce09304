// A message's body as bytes, as hex and as formatted JSON.

/** Deeper levels are not indented further, so that the text cannot grow with its depth squared. */
const maxIndent = 20;

/** @param {Message} message */
export const bytesOf = ({ body, body_base64: base64 = '' }) =>
  (body === undefined ? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)) : new TextEncoder().encode(body));

/** @type {(value: number, digits: number) => string} */
const hex = (value, digits) => value.toString(16).padStart(digits, '0');

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const lines = [];
  for (let start = 0; start < bytes.length; start += 16) {
    const line = [...bytes.subarray(start, start + 16)];
    const letters = line.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : '.'));
    lines.push(`${hex(start, 8)}  ${line.map((byte) => hex(byte, 2)).join(' ').padEnd(47)}  ${letters.join('')}`);
  }
  return lines.join('\n');
}

/** @param {string} text */
export function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * Changes only the space between tokens. Parsing would round large numbers and drop repeated keys.
 * @param {string} text JSON, or the start of it.
 */
export function formatJson(text) {
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(Math.min(Math.max(depth, 0), maxIndent))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/gs, (token) => {
    if (token === '{' || token === '[') depth += 1;
    if (token === '}' || token === ']') depth -= 1;
    if ('{[,'.includes(token)) return token + newLine();
    if ('}]'.includes(token)) return newLine() + token;
    if (token === ':') return ': ';
    return token.startsWith('"') ? token : token.replace(/\s/g, '');
  });
}
