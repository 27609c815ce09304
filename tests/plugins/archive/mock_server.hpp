#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "support/s3_server.hpp"

namespace keel::test {

/// An HTTP server on 127.0.0.1 that gives prepared answers in turn, on one connection at a time.
/// When it has none left, it stays silent.
class MockServer {
 public:
  struct Answer {
    std::string bytes;
    bool then_closes = false;
  };

  /// Each of `headers` ends with CRLF.
  static Answer answer(int status, const std::string& body = "", const std::string& headers = "");

  MockServer();
  ~MockServer();

  std::string endpoint() const;
  void prepare(std::vector<Answer> answers);
  /// Forgets the requests so far, and the answers that are left.
  void start_over(std::vector<Answer> answers);
  /// Each whole, with its body.
  std::vector<std::string> requests() const;
  int connections() const;

 private:
  void accept_clients();
  void serve(int client);

  ReservedPort port_;
  int listener_;
  mutable std::mutex mutex_;
  std::deque<Answer> answers_;
  std::vector<std::string> requests_;
  int connections_ = 0;
  int client_ = -1;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace keel::test
