#include "record_cipher.hpp"

#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <keel/bytes.hpp>
#include <optional>

namespace keel::encrypted {
namespace {

/// Its last byte is the format's version.
constexpr std::string_view mark = "\xE7keelGC\x01";
constexpr std::size_t salt_at = 16;
constexpr std::size_t nonce_at = 32;
constexpr std::size_t nonce_bytes = 12;
constexpr std::size_t text_at = nonce_at + nonce_bytes;
constexpr int tag_bytes = 16;
constexpr std::size_t added_bytes = text_at + tag_bytes;
static_assert(added_bytes <= max_wrapper_bytes);

/// Random nonces are safe for 2^32 records under one key. Each new salt gives a new key.
constexpr std::uint64_t records_per_salt = std::uint64_t{1} << 24;

unsigned char* octets(char* bytes) { return reinterpret_cast<unsigned char*>(bytes); }
const unsigned char* octets(const char* bytes) {
  return reinterpret_cast<const unsigned char*>(bytes);
}

Error openssl_failure(const std::string& deed) {
  return {Cause::internal, "OpenSSL cannot " + deed + ". Check its configuration."};
}

/// Nothing unless `bytes` start with a sound mark and key id.
std::optional<KeyId> key_of(std::string_view bytes) {
  ByteReader in{bytes};
  const bool is_marked = in.bytes(mark.size()) == mark;
  const auto id = in.number<KeyId>();
  const bool is_sound = in.number<KeyId>() == ~id;
  return is_marked && is_sound && in.ok() ? std::optional{id} : std::nullopt;
}

std::size_t size_of(const RecordDraft& record) {
  std::size_t size = added_bytes;
  for (const std::string_view part : record.payload) size += part.size();
  return size;
}

/// With no `out`, the text is only authenticated.
bool update(EVP_CIPHER_CTX* context, std::string_view text, char* out) {
  int written = 0;
  return text.empty() || EVP_CipherUpdate(context, octets(out), &written, octets(text.data()),
                                          static_cast<int>(text.size())) == 1;
}

/// Starts a record in either direction. The tag then fails if the payload is moved to another
/// queue.
bool begin(EVP_CIPHER_CTX* context, const char* payload, QueueKey queue, Epoch epoch, TimeMs time) {
  constexpr std::size_t epoch_at = nonce_at + sizeof queue;
  constexpr std::size_t time_at = epoch_at + sizeof epoch;
  std::array<char, time_at + sizeof time> covered{};
  std::memcpy(covered.data(), payload, nonce_at);
  store_big_endian<QueueKey>(&covered[nonce_at], queue);
  store_big_endian<Epoch>(&covered[epoch_at], epoch);
  store_big_endian<TimeMs>(&covered[time_at], time);
  return EVP_CipherInit_ex(context, nullptr, nullptr, nullptr, octets(payload + nonce_at), -1) ==
             1 &&
         update(context, {covered.data(), covered.size()}, nullptr);
}

/// When decrypting, this checks the tag. GCM writes no bytes here.
bool finish(EVP_CIPHER_CTX* context) {
  unsigned char unused = 0;
  int written = 0;
  return EVP_CipherFinal_ex(context, &unused, &written) == 1;
}

bool fill_randomly(std::string& bytes) {
  return RAND_bytes(octets(bytes.data()), static_cast<int>(bytes.size())) == 1;
}

}  // namespace

KeyIds keys_named_in(std::string_view bytes) {
  KeyIds ids;
  for (std::size_t at = 0; (at = bytes.find(mark, at)) != std::string_view::npos; ++at) {
    if (const std::optional<KeyId> id = key_of(bytes.substr(at))) ids.insert(*id);
  }
  return ids;
}

Status Encryptor::renew_salt(KeyId key) {
  records_left_ = 0;
  std::string salt(nonce_at - salt_at, '\0');
  if (!fill_randomly(salt)) return openssl_failure("make random bytes");
  const Result<Key> derived = keys_.derive(key, salt);
  if (!derived) return derived.error();
  if (!context_ ||
      EVP_EncryptInit_ex(context_.get(), &cipher_, nullptr, derived->data(), nullptr) != 1) {
    return openssl_failure("encrypt");
  }
  header_ = mark;
  append_big_endian<KeyId>(header_, key);
  append_big_endian<KeyId>(header_, ~key);
  header_ += salt;
  key_ = key;
  records_left_ = records_per_salt;
  return {};
}

Result<std::span<const RecordDraft>> Encryptor::encrypt(const Append& append, KeyId key) {
  const std::size_t count = append.records.size();
  std::size_t total = 0;
  for (const RecordDraft& record : append.records) total += size_of(record);
  if (total > max_append_bytes) {
    return Error{Cause::invalid_argument, "cannot append to the log: encrypted, the records hold " +
                                              std::to_string(total) + " bytes. Append at most " +
                                              std::to_string(max_append_bytes) + " at once."};
  }
  if (key != key_ || records_left_ < count) {
    if (const Status renewed = renew_salt(key); !renewed) return renewed.error();
  }
  records_left_ -= count;
  nonces_.resize(count * nonce_bytes);
  if (!fill_randomly(nonces_)) return openssl_failure("make random bytes");

  // The buffer is kept for the next append, but not what an unusually large one needed.
  constexpr std::size_t max_kept_bytes = std::size_t{1} << 20;
  if (payloads_.size() < total || payloads_.size() > std::max(2 * total, max_kept_bytes)) {
    payloads_ = std::vector<char>(total);
  }
  drafts_.clear();
  char* out = payloads_.data();
  for (const RecordDraft& record : append.records) {
    header_.copy(out, nonce_at);
    nonces_.copy(out + nonce_at, nonce_bytes, drafts_.size() * nonce_bytes);
    if (!encrypt_one(append, record, out)) return openssl_failure("encrypt");
    const std::string_view payload{out, size_of(record)};
    drafts_.push_back({record.queue, record.tag_hash, record.key_hashes, {payload}});
    out += payload.size();
  }
  return std::span<const RecordDraft>{drafts_};
}

bool Encryptor::encrypt_one(const Append& append, const RecordDraft& record, char* out) {
  if (!begin(context_.get(), out, record.queue, append.epoch, append.time)) return false;
  out += text_at;
  for (const std::string_view part : record.payload) {
    if (!update(context_.get(), part, out)) return false;
    out += part.size();
  }
  return finish(context_.get()) &&
         EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_GET_TAG, tag_bytes, out) == 1;
}

Status Decryptor::use_key_of(std::string_view header) {
  if (header == header_) return {};
  header_.clear();
  const Result<Key> derived =
      keys_.derive(load_big_endian<KeyId>(&header[mark.size()]), header.substr(salt_at));
  if (!derived) return derived.error();
  if (!context_) context_.reset(EVP_CIPHER_CTX_new());
  if (!context_ ||
      EVP_DecryptInit_ex(context_.get(), &cipher_, nullptr, derived->data(), nullptr) != 1) {
    return openssl_failure("decrypt");
  }
  header_ = header;
  return {};
}

Result<Record> Decryptor::decrypt(Record stored) {
  const auto damaged = [&](const char* what) {
    return Error{Cause::damaged, "the record at position " + std::to_string(stored.position) + ' ' +
                                     what + ". Restore the store from a replica or a copy."};
  };
  const std::string_view payload = stored.payload;
  if (payload.size() < added_bytes || !key_of(payload)) return damaged("is not encrypted");
  if (const Status keyed = use_key_of(payload.substr(0, nonce_at)); !keyed) return keyed.error();

  plain_.resize(payload.size() - added_bytes);
  std::array<char, tag_bytes> tag{};
  payload.copy(tag.data(), tag.size(), text_at + plain_.size());
  const bool is_authentic =
      begin(context_.get(), payload.data(), stored.queue, stored.epoch, stored.time) &&
      update(context_.get(), payload.substr(text_at, plain_.size()), plain_.data()) &&
      EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_SET_TAG, tag_bytes, tag.data()) == 1 &&
      finish(context_.get());
  if (!is_authentic) return damaged("was changed after it was encrypted");
  stored.payload = plain_;
  return stored;
}

}  // namespace keel::encrypted
