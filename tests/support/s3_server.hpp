#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/keel_process.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {

/// A port of 127.0.0.1 that the kernel gives to nobody else. A server can listen on it with
/// SO_REUSEADDR. While none does, connections are refused.
class ReservedPort {
 public:
  ReservedPort();
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort();

  int number() const { return number_; }

 private:
  int socket_;
  int number_ = 0;
};

/// A real S3 server, SeaweedFS, on 127.0.0.1. It has one empty bucket, and requires credentials.
/// It takes about a second to start. Whatever fails throws.
///
/// A `name` is a whole key, and so includes any prefix that was given to `table`, and a slash.
class S3Server {
 public:
  static constexpr const char* bucket = "keel";
  static constexpr const char* access_key_id = "keel-test";
  static constexpr const char* secret_access_key = "only-for-loopback-tests";

  S3Server();

  /// "http://127.0.0.1:PORT"
  std::string endpoint() const;
  /// The TOML of [archive.s3], with that heading and the credentials.
  std::string table(std::string_view prefix = "") const;

  /// Kills what serves S3, so that connections are refused. The objects stay.
  void stop();
  /// Serves on the same port again. `options` are those of `weed s3`.
  void start(std::vector<std::string> options = {});
  /// Until `thaw`, connections are accepted and nothing is answered.
  void freeze();
  void thaw();

  /// Sorted.
  std::vector<std::string> objects() const;
  void remove(std::string_view name);
  void overwrite(std::string_view name, std::string_view bytes);
  std::string get(std::string_view name) const;

 private:
  enum Part : std::size_t { master, volume, filer, gateway, part_count };

  void launch(Part part, const std::string& command, std::vector<std::string> options);
  void await(Part part, std::string_view log_text) const;
  std::string address_of(Part part) const;
  std::string request(const char* method, const std::string& target,
                      std::string_view body = {}) const;

  TempDir folder_;
  std::array<ReservedPort, part_count> http_ports_;
  std::array<ReservedPort, part_count> grpc_ports_;
  std::array<std::unique_ptr<KeelProcess>, part_count> processes_;
};

}  // namespace keel::test
