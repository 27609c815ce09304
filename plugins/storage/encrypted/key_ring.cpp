#include "key_ring.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <keel/bytes.hpp>
#include <sstream>
#include <system_error>

namespace keel::encrypted {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{64} << 10;
constexpr std::size_t max_derived_keys = 1'024;
constexpr const char* how_to_make_one = " Make a key with: openssl rand -hex 32";

Result<Key> hmac_sha256(const Key& key, const std::string& text) {
  Key digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr) {
    return Error{Cause::internal, "OpenSSL has no HMAC-SHA256. Check its configuration."};
  }
  return digest;
}

/// Without the comment, the spaces around it and an editor's byte order mark.
std::string content_of(std::string line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  line.resize(std::min(line.size(), line.find('#')));
  line.erase(line.find_last_not_of(" \t\r") + 1);
  return line.erase(0, line.find_first_not_of(" \t"));
}

Result<std::vector<Key>> read_keys(const std::string& path) {
  const auto mistake = [&](const std::string& what) {
    return Error{Cause::invalid_argument, "the key file \"" + path + "\" " + what};
  };
  // This also refuses a pipe, which could not be read again.
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure) return mistake("cannot be read: " + failure.message() + '.' + how_to_make_one);
  if (size > max_file_bytes) return mistake("is larger than 64 KiB. Remove the unused keys.");
  std::ifstream file{path, std::ios::binary};
  if (!file) return mistake("cannot be read: " + std::generic_category().message(errno) + '.');

  std::vector<Key> keys;
  int number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) {
      return mistake("is UTF-16. Save it as UTF-8.");
    }
    if (!line.empty() && line.find('\r') < line.size() - 1) {
      return mistake("ends a line with CR alone. Save it with LF or CRLF line ends.");
    }
    const std::string hex = content_of(line);
    if (hex.empty()) continue;
    Key& key = keys.emplace_back();
    std::size_t bytes = 0;
    if (hex.size() != 2 * key.size() ||
        OPENSSL_hexstr2buf_ex(key.data(), key.size(), &bytes, hex.c_str(), '\0') != 1 ||
        bytes != key.size()) {
      return mistake("has something other than 64 hex digits on line " + std::to_string(number) +
                     ". Write one key on each line." + how_to_make_one);
    }
  }
  if (keys.empty()) return mistake(std::string{"holds no key."} + how_to_make_one);
  return keys;
}

}  // namespace

std::string key_name(KeyId id) {
  std::ostringstream hex;
  hex << std::hex << std::setfill('0') << std::setw(8) << id;
  return hex.str();
}

KeyRing::~KeyRing() {
  for (auto& [id, key] : keys_) OPENSSL_cleanse(key.data(), key.size());
  for (auto& [id, key] : derived_) OPENSSL_cleanse(key.data(), key.size());
}

Status KeyRing::reload() {
  const Result<std::vector<Key>> read = read_keys(path_);
  if (!read) return read.error();
  // Only this function changes the keys, so it needs no lock to read them.
  std::map<KeyId, Key> keys = keys_;
  std::vector<KeyId> ids;
  for (const Key& key : *read) {
    const Result<Key> digest = hmac_sha256(key, "keel key id");
    if (!digest) return digest.error();
    ids.push_back(load_big_endian<KeyId>(reinterpret_cast<const char*>(digest->data())));
    if (keys.emplace(ids.back(), key).first->second == key) continue;
    return Error{Cause::invalid_argument, "two keys of \"" + path_ + "\" have the id " +
                                              key_name(ids.back()) + ". Replace the newer one."};
  }
  in_file_ = std::move(ids);
  const std::scoped_lock lock{mutex_};
  keys_.swap(keys);
  newest_.store(in_file_.back());
  return {};
}

bool KeyRing::has(KeyId id) const {
  const std::scoped_lock lock{mutex_};
  return keys_.contains(id);
}

Result<Key> KeyRing::derive(KeyId id, std::string_view salt) const {
  std::pair<KeyId, std::string> name{id, salt};
  const std::scoped_lock lock{mutex_};
  if (const auto known = derived_.find(name); known != derived_.end()) return known->second;
  const auto key = keys_.find(id);
  if (key == keys_.end()) return lacks(id);
  Result<Key> derived = hmac_sha256(key->second, "keel record key" + name.second);
  if (derived_.size() == max_derived_keys) derived_.clear();
  if (derived) derived_.emplace(std::move(name), *derived);
  return derived;
}

// The cause is neither `damaged` nor `not_found`, since the broker gives such records up.
Error KeyRing::lacks(KeyId id) const {
  return {Cause::io, "the log has records under the key with the id " + key_name(id) +
                         ", which the key file \"" + path_ + "\" lacks. Add that key to the file."};
}

Error KeyRing::lacks_for_archive(KeyId id) const {
  return {Cause::io, "the archive has objects under the key with the id " + key_name(id) +
                         ", which the key file \"" + path_ + "\" lacks. Add that key to the file."};
}

}  // namespace keel::encrypted
