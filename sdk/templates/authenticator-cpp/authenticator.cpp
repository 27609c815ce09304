// [authenticator.my_plugin] finds each user's secret in a file that has the user's name, which is
// how Kubernetes and Docker hand out secrets. The user "shop" may use the topics and consumer
// groups whose names start with "shop-". <keel/authenticator.h> has the rules.

#include <array>
#include <filesystem>
#include <fstream>
#include <keel/authenticator.hpp>

namespace {

constexpr std::array settings{keel_setting{.name = "folder",
                                           .type = KEEL_SETTING_TEXT,
                                           .default_value = R"("secrets")",
                                           .help = "Holds a file for each user, with its secret."}};

/// The name comes from a client that has proved nothing, so it must not become a path unchecked.
bool is_user_name(std::string_view name) {
  return !name.empty() && name.size() <= 64 &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

/// Leaves out what editors add around the text.
std::string read_secret(const std::filesystem::path& file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string line;
  std::getline(std::ifstream{file}, line);
  if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
  line.erase(line.find_last_not_of(" \t\r") + 1);
  return line.erase(0, line.find_first_not_of(" \t"));
}

struct SecretFolder {
  static keel::Result<SecretFolder> create(keel::Host host) {
    const std::filesystem::path folder{host.text("folder")};
    if (is_directory(folder)) return SecretFolder{folder};
    return keel::Error{keel::Cause::invalid_argument,
                       folder.string() + " is not a folder. Create it, or change \"folder\"."};
  }

  /// Runs on this plugin's own thread, and may wait for up to 3 s. Keel caches the answer. An error
  /// or an exception denies the login.
  keel::Result<std::optional<keel::UserRecord>> find(std::string_view name) const {
    if (!is_user_name(name) || !exists(folder / name)) return std::optional<keel::UserRecord>{};
    const std::string secret = read_secret(folder / name);
    if (secret.empty()) {
      return keel::Error{keel::Cause::io,
                         "cannot read a secret from the first line of " + (folder / name).string()};
    }
    const std::vector<std::string> own_names{std::string{name} + "-*"};
    return std::optional{keel::UserRecord{
        .secret = secret, .publish = own_names, .subscribe = own_names, .groups = own_names}};
  }

  std::filesystem::path folder;
};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::authenticator_plugin<SecretFolder>({.name = "my_plugin",
                                                   .version = "0.1",
                                                   .summary = "Finds users in a folder of secrets.",
                                                   .settings = settings});
}
