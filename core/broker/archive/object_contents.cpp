#include "broker/archive/object_contents.hpp"

#include <algorithm>

#include "broker/archive/object_checks.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

constexpr std::uint64_t least_read_ahead_bytes = 256 << 10;
constexpr std::uint64_t most_read_ahead_bytes = 4 << 20;

}  // namespace

ObjectContents::ObjectContents(ObjectSource& source, ArchivedObject object, Fetching fetching)
    : source_(source),
      object_(std::move(object)),
      sections_(object_.layout),
      cache_key_(std::hash<std::string>{}(object_.name)),
      fetching_(fetching) {}

Result<std::string_view> ObjectContents::view(std::uint64_t from, std::uint64_t to,
                                              SharedExtent& held, std::uint64_t useful_end) {
  if (from > to || to > sections_.end) return damage("has an index that points outside it");
  if (from == to) return std::string_view{};
  if (!held || !held->covers(from, to)) {
    Result<SharedExtent> found = whole_ ? whole_ : find_or_fetch(from, to, useful_end);
    if (!found) return found.error();
    held = std::move(*found);
  }
  return std::string_view{held->bytes}.substr(from - held->start, to - from);
}

Status ObjectContents::prefetch(std::uint64_t from, std::uint64_t to) {
  if (to - from > source_.cache.capacity() / 12) return {};
  SharedExtent held;
  const Result<std::string_view> fetched = view(from, to, held);
  return fetched ? Status{} : fetched.error();
}

Result<SharedExtent> ObjectContents::find_or_fetch(std::uint64_t from, std::uint64_t to,
                                                   std::uint64_t useful_end) {
  SharedExtent nearest = source_.cache.nearest(cache_key_, from);
  if (nearest && nearest->covers(from, to)) return nearest;
  if (fetching_ == Fetching::forbidden) return Error{Cause::busy, {}};
  const std::uint64_t start = from - (from % block_bytes);
  const std::shared_ptr<void> turn = source_.cache.take_turn(cache_key_, start);
  nearest = source_.cache.nearest(cache_key_, from);
  if (nearest && nearest->covers(from, to)) return nearest;

  // The ranges grow while a reader goes on, and shrink again if many readers crowd the cache.
  const std::uint64_t last_bytes = nearest && nearest->end() >= from ? nearest->bytes.size() : 0;
  const std::uint64_t ahead =
      std::min({std::max(4 * last_bytes, least_read_ahead_bytes), most_read_ahead_bytes,
                std::uint64_t{source_.cache.capacity() / 32}});
  const auto extent = std::make_shared<Extent>(Extent{start, {}});
  const Status fetched =
      fetch_onto(*extent, std::max(to, std::min({useful_end, from + ahead, sections_.end})));
  if (!fetched) return fetched.error();
  source_.cache.add(cache_key_, extent);
  return SharedExtent{extent};
}

Status ObjectContents::fetch_onto(Extent& extent, std::uint64_t to) {
  const std::uint64_t stored_bytes = object_.layout.stored_block_bytes;
  const std::uint64_t first = extent.end() / block_bytes;
  const std::uint64_t count = ((to + block_bytes - 1) / block_bytes) - first;
  const Result<std::string> stored =
      source_.archive.read(object_.name, first * stored_bytes, count * stored_bytes);
  if (!stored) return stored.error();

  extent.bytes.reserve(extent.bytes.size() + (count * block_bytes));
  BlockLabel labels{object_.name};
  ByteReader in{*stored};
  for (std::uint64_t block = first; block < first + count; ++block) {
    const std::string_view label = labels.of(block);
    const std::string_view sealed = in.bytes(stored_bytes - sizeof(std::uint32_t));
    if (in.number<std::uint32_t>() != block_checksum(label, sealed))
      return damage(fmt::format("fails its checksum at byte {}", block * stored_bytes));
    const Status unsealed =
        source_.storage.unseal({object_.layout.seal_key, label}, sealed, extent.bytes);
    if (!unsealed) return damage(fmt::format("cannot be decrypted ({})", unsealed.error().message));
    if (extent.end() != (block + 1) * block_bytes)
      return damage("was sealed by another storage than this broker's");
  }
  return {};
}

Status ObjectContents::load_whole() {
  const auto whole = std::make_shared<Extent>();
  whole->bytes.reserve(sections_.end + block_bytes);
  while (whole->end() < sections_.end) {
    Status fetched =
        fetch_onto(*whole, std::min(whole->end() + most_read_ahead_bytes, sections_.end));
    if (!fetched) return fetched;
  }
  const Result<ObjectLayout> layout = read_layout(source_.archive, object_.name, object_.bytes);
  if (!layout) return layout.error();
  whole_ = whole;
  return {};
}

Result<ObjectLayout> read_layout(WatchedArchive& archive, std::string_view name,
                                 std::uint64_t object_bytes) {
  if (object_bytes < trailer_bytes) return archive.report_damage(name, "is cut short");
  const Result<std::string> trailer =
      archive.read(name, object_bytes - trailer_bytes, trailer_bytes);
  if (!trailer) return trailer.error();
  const auto layout =
      decoded<ObjectLayout>(std::string_view{*trailer}.substr(trailer_magic.size()));
  if (*trailer != trailer_for(layout)) return archive.report_damage(name, "has a damaged end");
  return layout;
}

Status verify_object(Archive& archive, const Storage& storage, const ArchivedObject& object,
                     Host host) {
  MemoryBudget memory;
  ObjectSource source{archive, storage, memory, host};
  return ObjectContents{source, object, Fetching::allowed}.load_whole();
}

}  // namespace keel::broker
