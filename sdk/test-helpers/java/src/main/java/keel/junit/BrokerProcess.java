package keel.junit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** A running broker. It stops when its input ends, so it cannot outlive this JVM. */
final class BrokerProcess {
  private final Process process;
  private final Map<String, String> addresses = new HashMap<>();

  BrokerProcess(List<String> settings) {
    List<String> arguments = new ArrayList<>(Arrays.asList("serve", "--for-tests"));
    settings.forEach(setting -> arguments.add("--set=" + setting));
    try {
      process = command(arguments).redirectErrorStream(true).start();
      BufferedReader output = readerOf(process.getInputStream());
      for (String word : awaitReadyLine(output).split(" ")) {
        String[] nameAndAddress = word.split("=");
        addresses.put(nameAndAddress[0], nameAndAddress[1]);
      }
      inBackground(() -> output.lines().forEach(line -> System.err.println(line)));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  String address(String name) {
    return addresses.get(name);
  }

  void stop() throws IOException, InterruptedException {
    process.getOutputStream().close();
    process.waitFor();
  }

  /** Runs a command against this broker, and returns its output. */
  String run(List<String> given) {
    List<String> arguments = new ArrayList<>(given);
    arguments.addAll(Arrays.asList("-n", address("nameserver")));
    try {
      Process command = command(arguments).start();
      command.getOutputStream().close();
      CompletableFuture<String> errors =
          CompletableFuture.supplyAsync(
              () -> readAll(command.getErrorStream()), BrokerProcess::inBackground);
      String output = readAll(command.getInputStream());
      if (command.waitFor() != 0) {
        throw new IllegalStateException(output + errors.join());
      }
      return output;
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    } catch (InterruptedException interruption) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(interruption);
    }
  }

  /** Returns what follows the word "ready". */
  private static String awaitReadyLine(BufferedReader output) throws IOException {
    StringBuilder log = new StringBuilder();
    for (String line = output.readLine(); line != null; line = output.readLine()) {
      if (line.startsWith("ready ")) {
        return line.substring("ready ".length());
      }
      log.append('\n').append(line);
    }
    throw new IllegalStateException("the broker did not start:" + log);
  }

  private static ProcessBuilder command(List<String> arguments) throws IOException {
    ProcessBuilder builder = new ProcessBuilder(Program.path());
    builder.command().addAll(arguments);
    return builder;
  }

  private static BufferedReader readerOf(InputStream stream) {
    return new BufferedReader(new InputStreamReader(stream, UTF_8));
  }

  private static String readAll(InputStream stream) {
    return readerOf(stream).lines().map(line -> line + "\n").collect(Collectors.joining());
  }

  private static void inBackground(Runnable work) {
    Thread thread = new Thread(work, "keel-output");
    thread.setDaemon(true);
    thread.start();
  }
}
