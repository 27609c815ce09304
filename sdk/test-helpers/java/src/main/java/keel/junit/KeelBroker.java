package keel.junit;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A JUnit 5 extension that runs Keel in memory and on free ports.
 *
 * <pre>{@code @RegisterExtension final KeelBroker keel = new KeelBroker();}</pre>
 *
 * <p>In an instance field, it gives each test a broker of its own.
 *
 * <p>In a static field, it starts the broker before Spring builds its context, and sets {@code
 * rocketmq.name-server} for RocketMQ's Spring starter. Spring keeps a context for later test
 * classes, so that broker runs until the JVM ends, and all static fields with equal settings share
 * it.
 */
public final class KeelBroker implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback {
  static final String NAME_SERVER_PROPERTY = "rocketmq.name-server";

  private static final Map<List<String>, BrokerProcess> SHARED = new ConcurrentHashMap<>();

  private final List<String> settings;
  private BrokerProcess process;
  private boolean isShared;

  /** Each setting is written as for {@code keel serve --set}, as in "topics.orders.queues=1". */
  public KeelBroker(String... settings) {
    this.settings = Arrays.asList(settings.clone());
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    System.setProperty(NAME_SERVER_PROPERTY, share());
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    if (!isShared) {
      process = new BrokerProcess(settings);
    }
  }

  @Override
  public void afterEach(ExtensionContext context) throws IOException, InterruptedException {
    if (!isShared && process != null) {
      process.stop();
      process = null;
    }
  }

  /** Returns the host:port that Remoting clients are given. */
  public String nameServer() {
    return running().address("nameserver");
  }

  /** Returns the host:port that gRPC clients are given. */
  public String grpc() {
    return running().address("grpc");
  }

  /** Runs a {@code keel} command against this broker, and returns its output. */
  public String run(String... arguments) {
    return running().run(Arrays.asList(arguments));
  }

  /** Brings every timer, retry, lease and transaction check nearer. */
  public void advanceClock(Duration time) {
    run("clock", "advance", time.toMillis() + "ms");
  }

  /** Advances the clock until no timer, retry or lease is left. */
  public void advanceUntilIdle() {
    run("clock", "advance", "--until-idle");
  }

  /** Replaces the faults with these options of {@code keel fault set}, as in "--full-disk=100". */
  public void inject(String... options) {
    List<String> arguments = new ArrayList<>(Arrays.asList("fault", "set"));
    arguments.addAll(Arrays.asList(options));
    running().run(arguments);
  }

  /** Ends all faults. */
  public void clearFaults() {
    run("fault", "clear");
  }

  /** Deletes every message, topic and consumer group. */
  public void reset() {
    run("reset");
  }

  /** Starts or joins the broker that these settings share, and returns its name server. */
  String share() {
    isShared = true;
    process = SHARED.computeIfAbsent(settings, BrokerProcess::new);
    return nameServer();
  }

  private BrokerProcess running() {
    if (process == null) {
      throw new IllegalStateException(
          "the broker is not running. Put it in a field with @RegisterExtension, and use it from"
              + " a test or a @BeforeEach method.");
    }
    return process;
  }
}
