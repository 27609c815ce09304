#include "key_usage.hpp"

#include <algorithm>
#include <sstream>

#include "record_cipher.hpp"

namespace keel::encrypted {
namespace {

/// Keel refuses a store whose note starts so, which is what it sees if this plugin is taken away.
constexpr std::string_view first_line = "written through [storage.encrypted]\n";

}  // namespace

Status KeyUsage::load() {
  const Result<std::string> note = inner_.note();
  if (!note) return note.error();
  const std::scoped_lock lock{mutex_};
  if (!note->starts_with(first_line)) {
    outer_note_ = *note;
    return find_keys_in_log();
  }

  const std::size_t blank_line = note->find("\n\n");
  std::istringstream lines{note->substr(0, blank_line + 1).erase(0, first_line.size())};
  bool is_sound = blank_line != std::string::npos;
  while (is_sound && !(lines >> std::ws).eof()) {
    KeyId id = 0;
    is_sound = lines >> std::hex >> id && lines >> std::dec >> ends_[id];
  }
  if (!is_sound) {
    return Error{
        Cause::damaged,
        "the store's note, which lists the keys that it needs, is damaged. Delete the file "
        "`note`, and the next start reads the whole log to list them again."};
  }
  for (const auto& [id, end] : ends_) {
    if (end == end_of_log) in_use_.insert(id);
  }
  outer_note_ = note->substr(blank_line + 2);
  return {};
}

Status KeyUsage::find_keys_in_log() {
  constexpr std::size_t batch_bytes = std::size_t{1} << 20;
  const LogBounds log = inner_.bounds();
  for (Position at = log.start; at < log.end;) {
    Status read = inner_.read_raw(at, batch_bytes, [&](std::string_view appends) {
      at += appends.size();
      for (const KeyId id : keys_named_in(appends)) ends_[id] = at;
    });
    if (!read) return read;
    if (!ends_.empty()) continue;
    return Error{Cause::invalid_argument,
                 "the store was written without encryption, and cannot be encrypted in place. "
                 "Remove [storage.encrypted], or give the storage that it wraps a new folder."};
  }
  return {};
}

KeyIds KeyUsage::needed() const {
  const LogBounds log = inner_.bounds();
  const std::scoped_lock lock{mutex_};
  KeyIds ids;
  for (const auto& [id, end] : ends_) {
    if (std::min(end, log.end) > log.start) ids.insert(id);
  }
  return ids;
}

Status KeyUsage::use(const KeyIds& ids) {
  const std::scoped_lock lock{mutex_};
  if (ids == in_use_) return {};
  const LogBounds log = inner_.bounds();
  Ends ends;
  for (const auto& [id, end] : ends_) {
    if (const Position until = std::min(end, log.end); until > log.start) ends[id] = until;
  }
  for (const KeyId id : ids) ends[id] = end_of_log;
  // A write that fails may have replaced the note all the same, so the next append writes it again.
  in_use_.clear();
  Status written = write(std::move(ends), outer_note_);
  if (written) in_use_ = ids;
  return written;
}

Status KeyUsage::clear() {
  const std::scoped_lock lock{mutex_};
  in_use_.clear();
  return ends_.empty() ? Status{} : write({}, outer_note_);
}

std::string KeyUsage::outer_note() const {
  const std::scoped_lock lock{mutex_};
  return outer_note_;
}

Status KeyUsage::keep_outer_note(std::string_view note) {
  const std::scoped_lock lock{mutex_};
  return write(ends_, note);
}

Status KeyUsage::write(Ends ends, std::string_view outer_note) {
  std::string note{first_line};
  for (const auto& [id, end] : ends) note += key_name(id) + ' ' + std::to_string(end) + '\n';
  note += '\n';
  note += outer_note;
  if (Status kept = inner_.keep_note(note); !kept) return kept;
  ends_ = std::move(ends);
  outer_note_ = std::string{outer_note};
  return {};
}

}  // namespace keel::encrypted
