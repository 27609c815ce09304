// [authenticator.file]: finds users in a TOML file, and follows the file as it changes.

#include <array>
#include <keel/authenticator.hpp>
#include <optional>
#include <string>

#include "file/users_file.hpp"

namespace keel::authenticator {
namespace {

class FileAuthenticator {
 public:
  static Result<FileAuthenticator> create(Host host) {
    const std::optional<std::string_view> path = host.find_text("path");
    if (!path) return Error{Cause::invalid_argument, R"(it has no file. Set path = "users.toml".)"};
    FileAuthenticator created{host, *path};
    if (const Status read = created.refresh(); !read) return read.error();
    return created;
  }

  Result<std::optional<UserRecord>> find(std::string_view name) {
    if (const Status read = refresh(); !read) return read.error();
    const auto found = users_->find(name);
    return found == users_->end() ? std::nullopt : std::optional{found->second};
  }

 private:
  FileAuthenticator(Host host, std::string_view path) : host_(host), path_(path) {}

  /// It compares the text, because two quick changes can leave a file's size and time the same.
  Status refresh() {
    Result<std::string> text = read_users_file(path_);
    if (!text) return text.error();
    if (*text != text_) {
      users_ = parse_users(*text, path_);
      text_ = std::move(*text);
      if (users_) host_.info("read " + std::to_string(users_->size()) + " users from " + path_);
    }
    return users_ ? Status{} : users_.error();
  }

  Host host_;
  std::string path_;
  std::string text_;
  /// What `text_` holds.
  Result<UsersByName> users_ = UsersByName{};
};

constexpr auto settings = std::to_array<keel_setting>({
    {"path", KEEL_SETTING_TEXT, nullptr, "A TOML file of [users.NAME] tables. Required."},
});

}  // namespace
}  // namespace keel::authenticator

const keel_plugin* keel_plugin_entry() {
  return keel::authenticator_plugin<keel::authenticator::FileAuthenticator>(
      {.name = "file",
       .version = KEEL_VERSION,
       .summary = "Finds users in a file, and reads the file again when it changes.",
       .settings = keel::authenticator::settings});
}
