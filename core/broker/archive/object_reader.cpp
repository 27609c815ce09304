#include "broker/archive/object_reader.hpp"

#include <algorithm>
#include <ranges>

#include "broker/state/rows.hpp"

namespace keel::broker {
namespace {

/// A call to the archive costs more than so many bytes do, so such a part is fetched whole.
constexpr std::uint64_t small_part_bytes = 256 << 10;

/// Checksums find accidents, but others than Keel can write to an archive.
Status check_offsets(const QueuePart& part, const ObjectContents& contents) {
  if (part.first >= 0 && part.first < max_offset) return {};
  return contents.damage("lists a queue with impossible offsets");
}

}  // namespace

template <typename Entry>
Result<std::vector<Entry>> ObjectReader::entries_with_key(const SortedList& list,
                                                          std::uint64_t key) {
  SharedExtent held;
  std::uint64_t first_group = 0;
  std::uint64_t end_group = list.groups();
  if (end_group > 1) {
    const auto first_keys = contents_.view(list.first_keys_start,
                                           list.first_keys_start + (end_group * sizeof key), held);
    if (!first_keys) return first_keys.error();
    const auto first_key = [&](std::uint64_t group) {
      return load_big_endian<std::uint64_t>(&(*first_keys)[group * sizeof key]);
    };
    const auto groups = std::views::iota(std::uint64_t{0}, end_group);
    const auto equal = std::ranges::equal_range(groups, key, {}, first_key);
    first_group = std::max<std::uint64_t>(*equal.begin(), 1) - 1;
    end_group = *equal.end();
  }

  const auto bytes =
      contents_.view(list.entry_start(first_group * list.group_size()),
                     list.entry_start(std::min(end_group * list.group_size(), list.count)), held);
  if (!bytes) return bytes.error();
  std::vector<Entry> entries;
  for (std::string_view rest = *bytes; !rest.empty(); rest.remove_prefix(Entry::bytes)) {
    if (load_big_endian<std::uint64_t>(rest.data()) == key) entries.push_back(decoded<Entry>(rest));
  }
  return entries;
}

Result<std::vector<QueuePart>> ObjectReader::directory() {
  const SortedList& list = contents_.sections().directory;
  SharedExtent held;
  const auto bytes = contents_.view(list.start, list.entry_start(list.count), held);
  if (!bytes) return bytes.error();
  std::vector<QueuePart> parts(list.count);
  for (ByteReader in{*bytes}; QueuePart & part : parts) {
    decode(in, part);
    if (const Status sound = check_offsets(part, contents_); !sound) return sound.error();
  }
  return parts;
}

Result<std::optional<QueuePart>> ObjectReader::find_queue(QueueKey queue) {
  const auto parts = entries_with_key<QueuePart>(contents_.sections().directory, queue);
  if (!parts) return parts.error();
  if (parts->empty()) return std::optional<QueuePart>{};
  if (const Status sound = check_offsets(parts->front(), contents_); !sound) return sound.error();
  return std::optional{parts->front()};
}

Result<MessageEntry> ObjectReader::entry_at(const QueuePart& part, QueueOffset offset,
                                            SharedExtent& held, QueueOffset useful_end) {
  const auto bytes = contents_.view(part.entry_start(offset), part.entry_start(offset + 1), held,
                                    part.entry_start(useful_end));
  if (!bytes) return bytes.error();
  return decoded<MessageEntry>(*bytes);
}

Result<QueueOffset> ObjectReader::read(const QueuePart& part, const QueueRead& read,
                                       RecordVisitor visit) {
  SharedExtent messages;
  if (part.size() <= small_part_bytes) {
    const auto whole = contents_.view(part.start, part.start + part.size(), messages);
    if (!whole) return whole.error();
  }
  SharedExtent entries = messages;
  const bool reads_ahead = read.max_scanned > 1;
  const QueueOffset end = read.from + static_cast<QueueOffset>(std::min<std::size_t>(
                                          part.end() - read.from, read.max_scanned));

  for (QueueOffset offset = read.from; offset < end; ++offset) {
    const auto end_early = [&](const Error& reason) -> Result<QueueOffset> {
      if (offset == read.from) return reason;
      return offset;
    };
    const Result<MessageEntry> entry =
        entry_at(part, offset, entries, reads_ahead ? part.end() : end);
    if (!entry) return end_early(entry.error());
    if (entry->size == 0 ||
        (!read.tag_hashes.empty() && !std::ranges::binary_search(read.tag_hashes, entry->tag_hash)))
      continue;

    const auto payload = contents_.view(entry->start, std::uint64_t{entry->start} + entry->size,
                                        messages, reads_ahead ? part.entries_start : 0);
    if (!payload) return end_early(payload.error());
    if (visit({entry->position, part.queue, offset, 0, entry->time, *payload}) == Visit::stop)
      return offset + 1;
  }
  return end;
}

Status ObjectReader::for_each_entry(const QueuePart& part, QueueOffset from, EntryVisitor visit) {
  SharedExtent held;
  for (QueueOffset offset = from; offset < part.end(); ++offset) {
    const Result<MessageEntry> entry = entry_at(part, offset, held, part.end());
    if (!entry) return entry.error();
    if (visit(offset, *entry) == Visit::stop) break;
  }
  return {};
}

Result<QueueOffset> ObjectReader::partition(const QueuePart& part,
                                            FunctionRef<bool(const MessageEntry&)> is_late) {
  SharedExtent held;
  QueueOffset low = part.first;
  for (QueueOffset high = part.end(); low < high;) {
    const QueueOffset middle = low + ((high - low) / 2);
    const Result<MessageEntry> entry = entry_at(part, middle, held, middle);
    if (!entry) return entry.error();
    if (is_late(*entry)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

Result<Visit> ObjectReader::find(const SortedList& list, std::uint64_t key, RecordVisitor visit) {
  const auto hits = entries_with_key<IndexEntry>(list, key);
  if (!hits) return hits.error();
  const SortedList& parts = contents_.sections().directory;
  SharedExtent held;
  Visit wish = Visit::proceed;
  for (auto hit = hits->rbegin(); hit != hits->rend() && wish == Visit::proceed; ++hit) {
    const auto listed =
        contents_.view(parts.entry_start(hit->part), parts.entry_start(hit->part + 1), held);
    if (!listed) return listed.error();
    const auto part = decoded<QueuePart>(*listed);
    if (const Status sound = check_offsets(part, contents_); !sound) return sound.error();
    if (hit->number >= part.count) return contents_.damage("indexes a message that it lacks");
    const Result<QueueOffset> passed =
        read(part, {.from = part.first + hit->number, .max_scanned = 1},
             [&](const Record& record) { return wish = visit(record); });
    if (!passed) return passed.error();
  }
  return wish;
}

}  // namespace keel::broker
