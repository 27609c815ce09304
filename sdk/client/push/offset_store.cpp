#include "client/push/offset_store.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <system_error>

#include "client/queue_json.hpp"

namespace keel::client {
namespace {

namespace fs = std::filesystem;

class BrokerOffsets final : public OffsetStore {
 public:
  explicit BrokerOffsets(QueueReader& reader) : reader_(reader) {}

  Result<std::optional<QueueOffset>> find(const Queue& queue) override {
    return reader_.starting_point(queue);
  }

  Status store(const QueueOffsets& offsets) override {
    std::vector<std::future<Status>> answers;
    for (const auto& [queue, next] : offsets) answers.push_back(reader_.commit(queue, next));
    return await_all(answers);
  }

 private:
  QueueReader& reader_;
};

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

Error file_error(std::string_view action, const fs::path& file) {
  return {Cause::io, fmt::format("cannot {} {}: {}", action, file.string(),
                                 std::generic_category().message(errno))};
}

fs::path beside(fs::path file, const char* suffix) { return file += suffix; }

/// The file is replaced whole, so a crash leaves the old one or the new:
///   {"version":1,"offsets":[{"queue":{"brokerName":"a","queueId":0,"topic":"t"},"next":7}]}
class FileOffsets final : public OffsetStore {
 public:
  FileOffsets(fs::path file, File lock) : file_(std::move(file)), lock_(std::move(lock)) {}

  Status load() {
    const std::ifstream in{file_};
    if (!in) return errno == ENOENT ? store({}) : file_error("read", file_);
    std::ostringstream text;
    text << in.rdbuf();
    const Result<JsonDocument> document = JsonDocument::parse(text.view());
    const auto unreadable = [&](std::string_view why) {
      return Error{Cause::damaged, fmt::format("cannot read the offsets in {}: {}. Restore the "
                                               "file, or delete it to start afresh.",
                                               file_.string(), why)};
    };
    if (!document) return unreadable(document.error().message);
    if ((*document)["version"].as<int>() != format_version) {
      return unreadable("it is not of version 1");
    }
    for (const JsonValue entry : (*document)["offsets"].items()) {
      const std::optional<QueueOffset> next = entry["next"].as<QueueOffset>();
      if (!next) return unreadable("an entry has no number called \"next\"");
      offsets_[queue_from_json(entry["queue"])] = *next;
    }
    return {};
  }

  Result<std::optional<QueueOffset>> find(const Queue& queue) override {
    const auto found = offsets_.find(queue);
    return found == offsets_.end() ? std::nullopt : std::optional{found->second};
  }

  Status store(const QueueOffsets& offsets) override {
    for (const auto& [queue, next] : offsets) offsets_[queue] = next;
    std::string text;
    remoting::JsonWriter json{text};
    json.begin_object().member("version", format_version).key("offsets").begin_array();
    for (const auto& [queue, next] : offsets_) {
      queue_to_json(json.begin_object().key("queue"), queue).member("next", next).end_object();
    }
    json.end_array().end_object();

    const fs::path draft = beside(file_, ".new");
    const File out{std::fopen(draft.c_str(), "we")};
    const bool is_written = out && std::fputs(text.c_str(), out.get()) >= 0 &&
                            std::fflush(out.get()) == 0 && fsync(fileno(out.get())) == 0 &&
                            std::rename(draft.c_str(), file_.c_str()) == 0;
    return is_written ? Status{} : file_error("write", file_);
  }

 private:
  static constexpr int format_version = 1;

  const fs::path file_;
  const File lock_;
  QueueOffsets offsets_;
};

}  // namespace

std::unique_ptr<OffsetStore> OffsetStore::on_brokers(QueueReader& reader) {
  return std::make_unique<BrokerOffsets>(reader);
}

Result<std::unique_ptr<OffsetStore>> OffsetStore::in_file(const fs::path& file) {
  const fs::path lock_file = beside(file, ".lock");
  File lock{std::fopen(lock_file.c_str(), "ae")};
  if (!lock) return file_error("create", lock_file);
  if (flock(fileno(lock.get()), LOCK_EX | LOCK_NB) != 0) {
    return Error{Cause::forbidden,
                 fmt::format("another consumer keeps its offsets in {}. Give each its own file.",
                             file.string())};
  }
  auto offsets = std::make_unique<FileOffsets>(file, std::move(lock));
  if (const Status loaded = offsets->load(); !loaded) return loaded.error();
  return std::unique_ptr<OffsetStore>{std::move(offsets)};
}

}  // namespace keel::client
