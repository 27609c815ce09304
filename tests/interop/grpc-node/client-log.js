// Sends the clients' logs to one file in the run's folder. The `logger` option is not enough: a
// FIFO push consumer opens a default logger as well, whose timer keeps the process alive.
const { appendFileSync } = require('node:fs');
const { join } = require('node:path');
const { format } = require('node:util');
const loggers = require('rocketmq-client-nodejs/dist/client/Logger');

const file = join(process.env.INTEROP_DIR, 'client.log');

function writer(level) {
  return (...parts) => {
    appendFileSync(file, `${new Date().toISOString()} ${level} ${format(...parts)}\n`);
  };
}

loggers.getDefaultLogger = () => ({
  debug() {},
  info: writer('info'),
  warn: writer('warn'),
  error: writer('error'),
});
