// A TCP connection with which a test can write any bytes, or stop reading. The real client cannot.
#pragma once

#include <chrono>
#include <cstddef>
#include <keel/result.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "remoting/command.hpp"

namespace keel::test {

/// A non-blocking socket with a buffer in each direction. Only `open` and `wait` block, and for no
/// longer than the timeout. A lost connection is Cause::io, and a timeout Cause::unavailable.
///
/// Threading: one caller at a time.
class RawConnection {
 public:
  /// `address` is "host:port" or "[v6]:port".
  static Result<std::unique_ptr<RawConnection>> open(std::string_view address,
                                                     std::chrono::milliseconds timeout);

  RawConnection(const RawConnection&) = delete;
  RawConnection& operator=(const RawConnection&) = delete;
  ~RawConnection();

  /// Append whole frames here.
  std::string& output() { return output_; }
  bool has_output() const { return !output_.empty(); }

  /// Writes as much of the output as the socket takes.
  Status flush();
  /// Reads what has arrived.
  Status receive();
  /// Waits until the socket can be read, or written if there is output, and does so.
  Status wait();

  /// The next frame that has been received whole, or null. It is valid until the next call of
  /// `next`, `receive` or `wait`.
  Result<const remoting::Command*> next();

  int descriptor() const { return descriptor_; }

 private:
  RawConnection(int descriptor, std::string_view address, std::chrono::milliseconds timeout);

  Error lost(std::string_view why) const;

  int descriptor_;
  std::string address_;
  std::chrono::milliseconds timeout_;

  std::string output_;
  std::size_t written_ = 0;

  std::vector<char> input_;
  std::size_t decoded_ = 0;
  std::size_t received_ = 0;
  remoting::Command command_;
};

}  // namespace keel::test
