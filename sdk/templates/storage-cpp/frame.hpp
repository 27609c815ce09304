// One record as it is kept and replicated: a header, the key hashes, then the payload.
#pragma once

#include <algorithm>
#include <cstring>
#include <keel/storage.hpp>
#include <memory>
#include <string>

struct Header {
  std::uint64_t checksum;  // Of all that follows it.
  keel::Position position;
  keel::QueueKey queue;
  keel::QueueOffset offset;
  keel::TimeMs time;
  keel::Epoch epoch;
  std::int32_t tag_hash;
  std::uint32_t payload_bytes;
  std::uint16_t key_count;
  std::uint16_t ends_append;
};

/// It never changes, so a reader that holds one needs no lock.
class Frame {
 public:
  Frame(Header header, const keel::RecordDraft& draft) : header_(header), bytes_(sizeof header, 0) {
    for (const std::uint64_t& hash : draft.key_hashes) bytes_ += bytes_of(hash);
    header_.key_count = static_cast<std::uint16_t>(draft.key_hashes.size());
    for (const std::string_view part : draft.payload) bytes_ += part;
    header_.payload_bytes = static_cast<std::uint32_t>(bytes_.size() - payload_start());
    std::memcpy(bytes_.data(), &header_, sizeof header_);
    header_.checksum = checksum();
    std::memcpy(bytes_.data(), &header_, sizeof header_);
  }

  /// Takes one off the front of `rest`. Null if no sound one is there.
  static std::shared_ptr<const Frame> take(std::string_view& rest) {
    Frame frame;
    if (rest.size() < sizeof(Header)) return nullptr;
    std::memcpy(&frame.header_, rest.data(), sizeof(Header));
    const std::size_t size = frame.payload_start() + frame.header_.payload_bytes;
    if (rest.size() < size) return nullptr;
    frame.bytes_ = rest.substr(0, size);
    rest.remove_prefix(size);
    return frame.is_sound() ? std::make_shared<Frame>(std::move(frame)) : nullptr;
  }

  const Header& header() const { return header_; }
  std::string_view bytes() const { return bytes_; }
  keel::Position end() const { return header_.position + bytes_.size(); }
  bool is_sound() const { return checksum() == header_.checksum; }

  bool has_key(std::uint64_t hash) const {
    for (std::size_t at = sizeof(Header); at < payload_start(); at += sizeof hash) {
      if (bytes().substr(at, sizeof hash) == bytes_of(hash)) return true;
    }
    return false;
  }

  keel::Record record() const {
    return {header_.position, header_.queue, header_.offset,
            header_.epoch,    header_.time,  bytes().substr(payload_start())};
  }

 private:
  Frame() = default;

  static std::string_view bytes_of(const std::uint64_t& number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
  }

  std::size_t payload_start() const {
    return sizeof(Header) + header_.key_count * sizeof(std::uint64_t);
  }

  /// For bytes that outlive the process, use a checksum that every build agrees on, such as CRC-32.
  std::uint64_t checksum() const {
    return std::hash<std::string_view>{}(bytes().substr(sizeof header_.checksum));
  }

  Header header_{};
  std::string bytes_;
};

using FramePtr = std::shared_ptr<const Frame>;
