package keel.junit;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Locale;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** Finds the program {@code keel}: the one that the system property names, or this jar's own. */
final class Program {
  private static Path unpacked;

  private Program() {}

  static synchronized String path() throws IOException {
    String chosen = System.getProperty("keel");
    if (chosen != null) {
      return chosen;
    }
    if (unpacked == null) {
      unpacked = unpack();
    }
    return unpacked.resolve("bin/keel").toString();
  }

  private static Path unpack() throws IOException {
    String platform =
        System.getProperty("os.name").toLowerCase(Locale.ROOT)
            + "-"
            + System.getProperty("os.arch").replace("amd64", "x86_64");
    InputStream resource = Program.class.getResourceAsStream(platform + ".zip");
    if (resource == null) {
      throw new IOException(
          "this jar has no Keel for " + platform + ". Name one with -Dkeel=/path/to/keel.");
    }
    Path folder = Files.createTempDirectory("keel-junit");
    Runtime.getRuntime().addShutdownHook(new Thread(() -> delete(folder)));
    try (ZipInputStream zip = new ZipInputStream(resource)) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        Path file = folder.resolve(entry.getName());
        if (entry.isDirectory()) {
          Files.createDirectories(file);
        } else {
          Files.copy(zip, file);
          // A zip file keeps no permissions.
          file.toFile().setExecutable(entry.getName().matches("(bin|libexec)/.*"));
        }
      }
    }
    return folder;
  }

  private static void delete(Path folder) {
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    } catch (IOException failure) {
      System.err.println("keel-junit cannot delete " + folder + ": " + failure);
    }
  }
}
