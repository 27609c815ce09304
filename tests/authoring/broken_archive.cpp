// Keeps its objects in memory, and goes wrong in the way that its setting names.

#include <array>
#include <keel/archive.hpp>
#include <map>
#include <mutex>

namespace {

using Objects = std::map<std::string, std::string, std::less<>>;

std::mutex mutex;
Objects shared_objects;

class Broken final : public keel::Archive {
 public:
  explicit Broken(std::string_view flaw)
      : flaw_(flaw), objects_(flaw == "shares_nothing" ? own_objects_ : shared_objects) {}

  keel::ArchiveTraits traits() const override { return {.location = "memory"}; }

  keel::Status put(std::string_view name, std::string_view bytes) override {
    const std::scoped_lock lock{mutex};
    objects_.emplace(name, bytes);
    return {};
  }

  keel::Result<std::string> read(std::string_view name, std::uint64_t offset,
                                 std::size_t size) override {
    const std::scoped_lock lock{mutex};
    const auto found = objects_.find(name);
    if (found == objects_.end()) return keel::Error{keel::Cause::not_found, "no such object"};
    const std::string& bytes = found->second;
    if ((flaw_ == "reads_short" ? offset : offset + size) > bytes.size())
      return keel::Error{keel::Cause::damaged, "too short"};
    return bytes.substr(flaw_ == "ignores_the_offset" ? 0 : offset, size);
  }

  keel::Status list(std::string_view prefix,
                    keel::FunctionRef<void(const keel::ListedObject&)> visit) override {
    if (flaw_ == "is_down") return keel::Error{keel::Cause::io, "out of luck"};
    const std::scoped_lock lock{mutex};
    for (const auto& [name, bytes] : objects_) {
      if (name.starts_with(prefix) || flaw_ == "lists_everything") visit({name, bytes.size()});
    }
    return {};
  }

  keel::Status remove(std::string_view name) override {
    const std::scoped_lock lock{mutex};
    objects_.erase(std::string{name});
    return {};
  }

 private:
  std::string_view flaw_;
  Objects own_objects_;
  Objects& objects_;
};

keel::Result<std::unique_ptr<keel::Archive>> create(keel::Host host) {
  return {std::make_unique<Broken>(host.text("flaw"))};
}

constexpr std::array settings{keel_setting{
    .name = "flaw", .type = KEEL_SETTING_TEXT, .default_value = R"("none")", .help = "Which."}};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::archive_plugin<create>(
      {.name = "broken", .version = "1", .summary = "Fails.", .settings = settings});
}
