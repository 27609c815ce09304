// Starts a broker for a test. It runs the program keel that is on the path.
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const { createInterface } = require('node:readline');

/** Each setting is written as for `keel serve --set`, as in "topics.orders.queues=1". */
async function startKeel(...settings) {
  const options = settings.map((setting) => `--set=${setting}`);
  const broker = spawn('keel', ['serve', '--for-tests', ...options], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  await once(broker, 'spawn');
  const exited = once(broker, 'exit');

  // The first line is like: ready nameserver=127.0.0.1:35871 grpc=127.0.0.1:44017
  for await (const line of createInterface({ input: broker.stdout })) {
    const words = line.split(' ').slice(1);
    const { nameserver, grpc } = Object.fromEntries(words.map((word) => word.split('=')));
    return {
      grpc,
      /** Runs a keel command against this broker, and returns its output. */
      run: (...command) => execFileSync('keel', [...command, '-n', nameserver]).toString(),
      /** The broker stops when its input ends, so it cannot outlive this process either. */
      async stop() {
        broker.stdin.end();
        await exited;
      },
    };
  }
  throw new Error('the broker did not start. Its log, above, gives the reason.');
}

module.exports = { startKeel };
