// An archived object, and a file of users.

#include "broker/archive/object_reader.hpp"
#include "broker/archive/object_writer.hpp"
#include "core/broker/test_archive.hpp"
#include "file/users_file.hpp"
#include "fuzz/targets.hpp"

namespace keel::fuzz {
namespace {

using test::must;

constexpr const char* object_name = "object";

/// Gives each block the right checksum, or no changed input would get past those.
std::string checksummed(std::string contents, std::uint64_t size) {
  contents.resize(size + broker::block_bytes);
  std::string stored;
  broker::BlockLabel labels{object_name};
  for (std::uint64_t block = 0; block * broker::block_bytes <= size; ++block) {
    const std::string bytes = contents.substr(block * broker::block_bytes, broker::block_bytes);
    append_big_endian<std::uint32_t>(stored.append(bytes),
                                     broker::block_checksum(labels.of(block), bytes));
  }
  return stored;
}

void read_all_of(broker::ObjectReader& reader) {
  // Copying a payload lets the sanitizers see whether it lies inside the object.
  std::string payload;
  const auto copy = [&](const Record& record) {
    payload = record.payload;
    return Visit::proceed;
  };
  for (const std::uint64_t key : {0, 1, 100}) {
    std::ignore = reader.find_queue(key);
    std::ignore = reader.find_position(key, copy);
    std::ignore = reader.find_key(key, copy);
  }
  const auto parts = reader.directory();
  if (!parts) return;
  for (const broker::QueuePart& part : *parts) {
    if (part.count == 0) continue;
    std::ignore = reader.read(part, {.queue = part.queue, .from = part.first}, copy);
    std::ignore = reader.partition(part, [](const auto& entry) { return entry.time > 1; });
  }
}

/// The input is the layout's four sizes, of two bytes or one, and then the contents.
void run_archived_object(std::string_view input) {
  ByteReader in{input};
  const broker::ObjectLayout layout{.stored_block_bytes = broker::block_bytes + 4,
                                    .queue_bytes = in.number<std::uint16_t>(),
                                    .queues = in.number<std::uint8_t>(),
                                    .messages = in.number<std::uint8_t>(),
                                    .keys = in.number<std::uint8_t>()};
  if (!in.ok()) return;
  test::PluginRig rig;
  const auto storage = must(rig.create<Storage>("storage.memory"));
  test::TestArchive archive;
  must(archive.put(object_name,
                   checksummed(std::string{input.substr(5)}, broker::ObjectSections{layout}.end)));
  MemoryBudget memory;
  broker::ObjectSource source{archive, *storage, memory,
                              rig.host(test::PluginRig::load("storage.memory"))};
  broker::ObjectReader reader{
      source, {.name = object_name, .layout = layout}, broker::Fetching::allowed};
  read_all_of(reader);
}

Inputs sample_objects() {
  test::PluginRig rig;
  const auto storage = must(rig.create<Storage>("storage.memory"));
  broker::ObjectWriter writer{*storage, object_name, 0};
  must(writer.add_queue(1, {0, 2}, [](const QueueRead&, RecordVisitor visit) {
    visit({0, 1, 0, 1, 1, "first"});
    visit({100, 1, 1, 1, 2, "second"});
    return Result<QueueOffset>{2};
  }));
  const broker::ObjectLayout layout = must(writer.finish()).layout;
  std::string input;
  append_big_endian<std::uint16_t>(input, static_cast<std::uint16_t>(layout.queue_bytes));
  for (const std::uint32_t count : {layout.queues, layout.messages, layout.keys})
    append_big_endian<std::uint8_t>(input, static_cast<std::uint8_t>(count));
  return {input.append(writer.bytes().substr(0, broker::ObjectSections{layout}.end))};
}

void run_users_file(std::string_view input) {
  std::ignore = authenticator::parse_users(input, "users.toml");
}

Inputs sample_users() {
  return {R"([users.shop]
secret = "open sesame"
publish = ["orders*", "!orders-old"]
groups = ["billing"]
observe = true
addresses = ["10.0.0.0/8", "::1"]
)"};
}

}  // namespace

const Target archived_object{"archive", run_archived_object, sample_objects};
const Target users_file{"users", run_users_file, sample_users};

}  // namespace keel::fuzz
