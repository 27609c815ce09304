// Runs every test at once in one process: they spend their time waiting for the broker.
const { readdirSync } = require('node:fs');
const { describe } = require('node:test');
require('./client-log');

// A client that gets no settings from the broker waits for ever, and keeps the process alive.
const TIMEOUT_MS = 120_000;
setTimeout(() => {
  console.error(`still running after ${TIMEOUT_MS} ms`);
  process.exit(1);
}, TIMEOUT_MS).unref();

describe('Node client', { concurrency: true, timeout: TIMEOUT_MS / 2 }, () => {
  for (const file of readdirSync(__dirname).filter((name) => name.endsWith('.test.js'))) {
    require(`./${file}`);
  }
});
