#include "kernel/outside_secret.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "common/byte_order_mark.hpp"
#include "common/text.hpp"

namespace keel::kernel {
namespace {

Error unusable(std::string advice) { return {Cause::invalid_argument, std::move(advice)}; }

Result<std::string> read_secret_file(const std::string& path) {
  constexpr std::size_t max_bytes = 4'096;
  const auto flaw = [&](std::string_view what) {
    return unusable(fmt::format("The file \"{}\" {}.", path, what));
  };
  // This also refuses a pipe, which a reload could not read again.
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure) return flaw("cannot be read: " + failure.message());
  if (size > max_bytes) return flaw("is larger than 4 KiB");
  std::string secret(size, '\0');
  if (!std::ifstream{path, std::ios::binary}.read(secret.data(), std::ssize(secret)))
    return flaw("cannot be read: " + std::generic_category().message(errno));
  if (is_utf16(secret) || secret.find('\0') != std::string::npos)
    return flaw("is not UTF-8 text. Save it as that");
  secret = boost::trim_copy(std::string{without_byte_order_mark(secret)});
  if (secret.empty() || secret.find_first_of("\r\n") != std::string::npos)
    return flaw("must hold the secret alone, on one line");
  return secret;
}

}  // namespace

Result<std::string> read_outside_secret(const ConfigValue& table) {
  const ConfigValue* const source = table.entries.size() == 1 ? &table.entries.front() : nullptr;
  if (source == nullptr || source->type != ConfigValue::Type::text ||
      (source->key != "file" && source->key != "env"))
    return unusable(R"(Write it in quotes, or as { file = "PATH" } or { env = "NAME" }.)");
  if (source->key == "file") return read_secret_file(source->text);
  const char* const value = std::getenv(source->text.c_str());
  if (value != nullptr && *value != '\0') return std::string{value};
  return unusable(fmt::format("The environment variable {} is unset or empty.", source->text));
}

}  // namespace keel::kernel
