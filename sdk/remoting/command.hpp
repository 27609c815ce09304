// Finds frames in received bytes and decodes them, without copying or allocating.
#pragma once

#include <cstddef>
#include <keel/result.hpp>
#include <span>
#include <string_view>

#include "remoting/fields.hpp"
#include "remoting/header.hpp"

namespace keel::remoting {

/// A decoded request or reply. Its views point into the frame that it was decoded from. It is
/// about 2 KiB, so keep one and decode into it again and again.
struct Command : Header {
  std::string_view remark;
  Fields fields;
  std::string_view body;
};

/// How many bytes must be there before the frame that starts `received` can be decoded: its whole
/// size, or `frame_prefix_size` while that is not known. After an error the stream cannot be
/// followed any further, so close the connection.
Result<std::size_t> frame_size(std::string_view received);

/// Decodes exactly one frame. A JSON header is unescaped in place, so it can be decoded only once.
Status decode_frame(std::span<char> frame, Command& command);

}  // namespace keel::remoting
