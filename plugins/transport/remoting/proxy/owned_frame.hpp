#pragma once

#include <string>
#include <utility>
#include <vector>

#include "remoting/command.hpp"
#include "remoting/frame_writer.hpp"

namespace keel::remoting {

/// Appends a frame like `command`, under another opaque. A signature does not cover that.
inline void append_as(std::string& out, const auto& command, std::int32_t opaque) {
  Header header = command;
  header.opaque = opaque;
  FrameWriter frame{out, header, command.remark};
  for (const auto& [name, value] : command.fields) frame.field(name, value);
  frame.finish(command.body);
}

/// A Command that owns its texts.
struct OwnedFrame : Header {
  explicit OwnedFrame(const Command& command)
      : Header(command), remark(command.remark), body(command.body), bytes(body.size()) {
    fields.reserve(command.fields.size());
    for (const auto& [name, value] : command.fields) {
      fields.emplace_back(name, value);
      bytes += name.size() + value.size();
    }
  }

  std::string remark;
  std::vector<std::pair<std::string, std::string>> fields;
  std::string body;
  /// Of the fields and the body.
  std::size_t bytes;
};

}  // namespace keel::remoting
