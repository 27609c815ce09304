// The client's own logger writes under the home folder, and its timer keeps the process alive.
const logger = { debug() {}, info() {}, warn() {}, error: console.error };

/** Returns the options that the producer and the consumer share. */
function connection(endpoints = '127.0.0.1:8081') {
  return { endpoints, namespace: '', requestTimeout: 10_000, logger };
}

module.exports = { connection };
