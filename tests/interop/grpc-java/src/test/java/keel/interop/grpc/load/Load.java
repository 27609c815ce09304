package keel.interop.grpc.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.CRC32;

/**
 * The load of one Java client in {@code ./dev restart}. tests/faults/apache_clients.py describes
 * its arguments and what it records.
 */
final class Load {
  /** Throws unless the send succeeds. */
  interface Sender {
    void send(byte[] body) throws Exception;
  }

  private static final int THREADS = 4;
  private static final int PAUSE_MS = 20;
  private static final int PATIENCE_MS = 45_000;

  final String addresses;
  final String topic;
  final String name;

  private final PrintStream record;
  private final Set<String> unreceived = ConcurrentHashMap.newKeySet();
  private volatile boolean running = true;

  Load(String[] arguments) throws IOException {
    addresses = arguments[0];
    topic = arguments[1];
    name = arguments[2];
    record = new PrintStream(new FileOutputStream(arguments[3]), true, UTF_8);
  }

  void receive(String body) {
    String value = body.substring(0, body.indexOf(' '));
    if (unreceived.remove(value)) {
      record.println("received " + value);
    }
  }

  /** Sends until SIGTERM, and then ends the process. */
  void run(Sender sender) throws InterruptedException {
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < THREADS; i++) {
      int thread = i;
      threads.add(new Thread(() -> keepSending(sender, thread)));
    }
    threads.forEach(Thread::start);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> finish(threads)));
    Thread.currentThread().join();
  }

  private void keepSending(Sender sender, int thread) {
    for (int number = 0; running; number++) {
      String value = name + "-" + thread + "-" + number;
      unreceived.add(value);
      try {
        sender.send(bodyOf(value));
        record.println("sent " + thread + " " + System.currentTimeMillis() + " " + value);
      } catch (Exception failure) {
        unreceived.remove(value);
        String reason = (failure + ", from " + failure.getCause()).replace('\n', ' ');
        record.println(
            "failed " + thread + " " + System.currentTimeMillis() + " " + value + " " + reason);
      }
      pause();
    }
  }

  private void finish(List<Thread> threads) {
    running = false;
    long deadline = System.currentTimeMillis() + PATIENCE_MS;
    while (threads.stream().anyMatch(Thread::isAlive)
        || (!unreceived.isEmpty() && System.currentTimeMillis() < deadline)) {
      pause();
    }
    // After a signal, this is the only way to exit with 0.
    Runtime.getRuntime().halt(0);
  }

  private static byte[] bodyOf(String value) {
    CRC32 checksum = new CRC32();
    checksum.update(value.getBytes(UTF_8));
    return (value + " ").repeat(1 + (int) (checksum.getValue() % 128)).getBytes(UTF_8);
  }

  private static void pause() {
    try {
      Thread.sleep(PAUSE_MS);
    } catch (InterruptedException interruption) {
      throw new IllegalStateException(interruption);
    }
  }
}
