#include "common/run.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "common/frame.hpp"

namespace keel::storage {
namespace {

constexpr std::uint64_t run_magic = 0x316e75726c65656b;  // "keelrun1"

template <typename T, typename Byte>
std::span<T> array_at(Byte* bytes, std::size_t count) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would reach the file");
  return {reinterpret_cast<T*>(bytes), count};
}

}  // namespace

QueueOffset count_before(std::span<const QueueEntry> entries, Position position) {
  // Nearly every caller asks about the end of the log.
  if (entries.empty() || entries.back().position < position) return std::ssize(entries);
  return std::ranges::lower_bound(entries, position, {}, &QueueEntry::position) - entries.begin();
}

bool has_entry_at(std::span<const QueueEntry> entries, Position position) {
  return std::ranges::binary_search(entries, position, {}, &QueueEntry::position);
}

std::vector<Position> positions_of(std::span<const KeyEntry> keys, std::uint64_t hash) {
  std::vector<Position> positions;
  for (const KeyEntry& key : keys) {
    if (key.hash == hash) positions.push_back(key.position);
  }
  // A record may carry one key twice.
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

std::vector<std::uint64_t> hashes_ending_in(std::span<const KeyEntry> keys, std::uint32_t bits) {
  std::vector<std::uint64_t> hashes;
  for (const KeyEntry& key : keys) {
    if (static_cast<std::uint32_t>(key.hash) == bits) hashes.push_back(key.hash);
  }
  return hashes;
}

std::size_t Run::Header::entries_at() const {
  return sizeof(Header) + (queue_count * sizeof(DirectoryEntry));
}

std::size_t Run::Header::keys_at() const {
  return entries_at() + (entry_count * sizeof(QueueEntry));
}

std::size_t Run::Header::total_bytes() const { return keys_at() + (key_count * sizeof(KeyEntry)); }

std::uint32_t Run::Header::own_checksum() const {
  static_assert(std::has_unique_object_representations_v<Header>);
  const std::string_view bytes(reinterpret_cast<const char*>(this), sizeof(Header));
  return storage::checksum(bytes.substr(sizeof checksum));
}

Run::Run(const Header& header, SharedBytes bytes, Form form)
    : header_(header),
      bytes_(std::move(bytes)),
      form_(form),
      last_set_byte_(bytes_.view().find_last_not_of('\0')),
      health_(form == Form::built ? Health::intact : Health::unknown) {}

RunPtr Run::build(const Extent& extent, std::vector<QueueSlice> queues,
                  std::span<const KeyEntry> keys) {
  std::ranges::sort(queues, {}, &QueueSlice::queue);
  Header header{
      .magic = run_magic, .extent = extent, .queue_count = queues.size(), .key_count = keys.size()};
  for (const QueueSlice& queue : queues) header.entry_count += queue.entries.size();

  const auto bytes = allocate_bytes(header.total_bytes());
  std::memcpy(bytes.get(), &header, sizeof header);
  const auto directory = array_at<DirectoryEntry>(bytes.get() + sizeof header, queues.size());
  const auto entries = array_at<QueueEntry>(bytes.get() + header.entries_at(), header.entry_count);
  std::uint32_t next_entry = 0;
  for (std::size_t i = 0; i < queues.size(); ++i) {
    const QueueSlice& queue = queues[i];
    directory[i] = {.queue = queue.queue,
                    .start = queue.start,
                    .first = queue.first,
                    .count = static_cast<std::uint32_t>(queue.entries.size()),
                    .first_entry = next_entry};
    std::copy(queue.entries.begin(), queue.entries.end(), entries.begin() + next_entry);
    next_entry += directory[i].count;
  }
  std::copy(keys.begin(), keys.end(),
            array_at<KeyEntry>(bytes.get() + header.keys_at(), keys.size()).begin());
  return RunPtr(new Run(header, {bytes, header.total_bytes()}, Form::built));
}

RunPtr Run::open(SharedBytes bytes) {
  Header header;
  if (bytes.size < sizeof header) return nullptr;
  std::memcpy(&header, bytes.data.get(), sizeof header);
  const bool sound = header.magic == run_magic && header.checksum == header.own_checksum() &&
                     header.total_bytes() == bytes.size;
  return sound ? RunPtr(new Run(header, std::move(bytes), Form::serialized)) : nullptr;
}

SharedBytes Run::serialize() const {
  const auto bytes = allocate_bytes(bytes_.size);
  std::memcpy(bytes.get(), bytes_.data.get(), bytes_.size);
  std::ranges::sort(array_at<KeyEntry>(bytes.get() + header_.keys_at(), header_.key_count), {},
                    [](const KeyEntry& key) { return std::pair(key.hash, key.position); });

  Header header = header_;
  header.body_checksum = checksum({bytes.get() + sizeof header, bytes.get() + bytes_.size});
  header.checksum = header.own_checksum();
  std::memcpy(bytes.get(), &header, sizeof header);
  return {bytes, bytes_.size};
}

bool Run::intact() const {
  // Threads that race here reach the same answer.
  if (health_ == Health::unknown) {
    const bool sound = checksum(bytes_.view().substr(sizeof(Header))) == header_.body_checksum;
    health_ = sound ? Health::intact : Health::damaged;
  }
  if (health_ != Health::intact) return false;
  if (!bytes_.is_mapped()) return true;
  // What the caller has read comes first, and then the byte, whose read may set the flag.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const bool is_cut = last_set_byte_ >= bytes_.size ||
                      static_cast<const volatile char*>(bytes_.data.get())[last_set_byte_] == 0;
  return !is_cut && !bytes_.has_lost_pages();
}

RunPtr Run::checkpoint() const {
  std::vector<QueueSlice> queues;
  queues.reserve(header_.queue_count);
  for (const DirectoryEntry& listed : directory()) {
    queues.push_back(
        {.queue = listed.queue, .start = listed.start, .first = listed.end(), .entries = {}});
  }
  return build(extent(), std::move(queues), {});
}

Result<RunPtr> Run::substitute(FunctionRef<Result<RunPtr>()> rebuild) const {
  const std::scoped_lock lock(substitute_mutex_);
  if (!substitute_) {
    Result<RunPtr> rebuilt = rebuild();
    if (!rebuilt) return rebuilt;
    substitute_ = *rebuilt;
  }
  return substitute_;
}

std::span<const DirectoryEntry> Run::directory() const {
  return array_at<const DirectoryEntry>(bytes_.data.get() + sizeof(Header), header_.queue_count);
}

std::optional<DirectoryEntry> Run::find(QueueKey queue) const {
  const auto queues = directory();
  const auto found = std::ranges::lower_bound(queues, queue, {}, &DirectoryEntry::queue);
  return found != queues.end() && found->queue == queue ? std::optional{*found} : std::nullopt;
}

std::span<const QueueEntry> Run::entries(const DirectoryEntry& queue) const {
  return array_at<const QueueEntry>(bytes_.data.get() + header_.entries_at(), header_.entry_count)
      .subspan(queue.first_entry, queue.count);
}

std::vector<Position> Run::find_key(std::uint64_t hash) const {
  auto keys = array_at<const KeyEntry>(bytes_.data.get() + header_.keys_at(), header_.key_count);
  if (form_ == Form::serialized) {
    const auto equal = std::ranges::equal_range(keys, hash, {}, &KeyEntry::hash);
    keys = {equal.begin(), equal.end()};
  }
  return positions_of(keys, hash);
}

std::vector<std::uint64_t> Run::find_hashes(std::uint32_t bits) const {
  const auto keys =
      array_at<const KeyEntry>(bytes_.data.get() + header_.keys_at(), header_.key_count);
  if (form_ != Form::serialized) return hashes_ending_in(keys, bits);
  // Two searches for each value of the upper bits leave most of the file unread.
  constexpr std::uint64_t lower_bits = 0xFFFF'FFFF;
  std::vector<std::uint64_t> hashes;
  for (auto key = keys.begin(); key != keys.end();) {
    const std::uint64_t wanted = (key->hash & ~lower_bits) | bits;
    const auto end =
        std::ranges::upper_bound(key + 1, keys.end(), wanted | lower_bits, {}, &KeyEntry::hash);
    if (std::ranges::binary_search(key, end, wanted, {}, &KeyEntry::hash)) hashes.push_back(wanted);
    key = end;
  }
  return hashes;
}

}  // namespace keel::storage
