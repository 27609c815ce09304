// [storage.encrypted]: encrypts each record's payload before another storage keeps it.
//
// It uses only the installed headers and OpenSSL, so it is also a model for a wrapper of your own.

#include <algorithm>
#include <array>
#include <atomic>
#include <keel/forwarding_storage.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "block_cipher.hpp"
#include "key_ring.hpp"
#include "key_usage.hpp"
#include "record_cipher.hpp"

namespace keel::encrypted {
namespace {

constexpr TimeMs reload_interval_ms = 1'000;

/// A SealKey has this storage's key id in its low half, and the inner storage's key above that.
constexpr int inner_key_shift = 32;
KeyId own_key_of(SealKey key) { return static_cast<KeyId>(key); }
Seal inner_seal_of(const Seal& seal) { return {seal.key >> inner_key_shift, seal.label}; }
/// Stands for two keys that do not fit so. It is not zero, which would mean no encryption.
constexpr SealKey unusable_seal_key = SealKey{1} << inner_key_shift;

std::string names_of(const auto& ids) {
  std::string names;
  for (const KeyId id : ids) names += (names.empty() ? "" : ", ") + key_name(id);
  return names.empty() ? "none" : names;
}

class EncryptedStorage final : public ForwardingStorage {
 public:
  using Cipher = std::unique_ptr<EVP_CIPHER, decltype(&EVP_CIPHER_free)>;

  /// `inner` is what `owned` points to.
  EncryptedStorage(Host host, Storage& inner, std::unique_ptr<Storage> owned, Cipher cipher)
      : ForwardingStorage(std::move(owned)),
        host_(host),
        cipher_(std::move(cipher)),
        usage_(inner) {}

  Status open() {
    if (Status read = keys_.reload(); !read) return read;
    if (Status loaded = usage_.load(); !loaded) return loaded;
    for (const KeyId id : usage_.needed()) {
      if (!keys_.has(id)) return keys_.lacks(id);
    }
    report_keys();
    return {};
  }

  bool wants_payload_crc() const override { return false; }

  Result<Position> append(const Append& append, std::span<Placement> placements) override {
    if (!halted_) return halted_.error();
    reload_if_due();
    const auto records = encryptor_.encrypt(append, keys_.newest());
    if (!records) return records.error();
    if (const Status noted = usage_.use({keys_.newest()}); !noted) return noted.error();
    Append encrypted = append;
    encrypted.records = *records;
    return ForwardingStorage::append(encrypted, placements);
  }

  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const override {
    return decrypting(
        visit, [&](RecordVisitor stored) { return ForwardingStorage::read_queue(read, stored); });
  }

  Status read_at(Position position, FunctionRef<void(const Record&)> visit) const override {
    const auto visit_one = [&](const Record& record) {
      visit(record);
      return Visit::stop;
    };
    return decrypting(visit_one, [&](RecordVisitor stored) {
      return ForwardingStorage::read_at(position, [&](const Record& record) { stored(record); });
    });
  }

  Status find_by_key(const KeySearch& search, RecordVisitor visit) const override {
    return decrypting(visit, [&](RecordVisitor stored) {
      return ForwardingStorage::find_by_key(search, stored);
    });
  }

  Result<std::vector<std::uint64_t>> key_hashes_ending_in(std::uint32_t bits) const override {
    return wrapped().key_hashes_ending_in(bits);
  }

  Result<Position> append_raw(std::string_view appends,
                              FunctionRef<void(const Record&)> visit) override {
    if (!halted_) return halted_.error();
    if (const Status admitted = admit_copy(appends); !admitted) return admitted.error();
    Decryptor decryptor{keys_, *cipher_};
    Result<Position> end = ForwardingStorage::append_raw(appends, [&](const Record& stored) {
      if (!halted_) return;
      const Result<Record> record = decryptor.decrypt(stored);
      record ? visit(*record) : halt(record.error());
    });
    return halted_ ? end : halted_.error();
  }

  Status restart_at(Position start) override {
    const Status emptied = ForwardingStorage::restart_at(start);
    return emptied ? usage_.clear() : emptied;
  }

  Result<std::string> note() const override { return usage_.outer_note(); }
  Status keep_note(std::string_view note) override { return usage_.keep_outer_note(note); }

  SealKey seal_key() const override {
    const SealKey inner = ForwardingStorage::seal_key();
    const KeyId own = keys_.newest();
    const bool fits = own != 0 && inner >> inner_key_shift == 0;
    return fits ? inner << inner_key_shift | own : unusable_seal_key;
  }

  Status seal(const Seal& seal, std::string_view block, std::string& out) const override {
    if (own_key_of(seal.key) == 0) {
      return Error{Cause::unsupported,
                   "[storage.encrypted] cannot archive: its newest key has the id 0, or the "
                   "storage that it wraps names its keys with over 32 bits. Add another key."};
    }
    std::string sealed;
    const Status made = blocks_.seal(own_key_of(seal.key), seal.label, block, sealed);
    return made ? ForwardingStorage::seal(inner_seal_of(seal), sealed, out) : made;
  }

  Status unseal(const Seal& seal, std::string_view sealed, std::string& out) const override {
    std::string own;
    const Status opened = ForwardingStorage::unseal(inner_seal_of(seal), sealed, own);
    return opened ? blocks_.unseal(own_key_of(seal.key), seal.label, own, out) : opened;
  }

  Status require_seal_keys(std::span<const SealKey> keys) override {
    KeyIds own;
    std::vector<SealKey> inner;
    for (const SealKey key : keys) {
      own.insert(own_key_of(key));
      if (key >> inner_key_shift != 0) inner.push_back(key >> inner_key_shift);
    }
    const auto is_known = [&](KeyId id) { return keys_.has(id); };
    if (!std::ranges::all_of(own, is_known)) reload();
    const auto unknown = std::ranges::find_if_not(own, is_known);
    const std::scoped_lock lock{reloading_};
    const bool has_changed = std::exchange(archive_needs_, own) != own;
    if (unknown != own.end()) return keys_.lacks_for_archive(*unknown);
    if (has_changed) report_keys();
    return ForwardingStorage::require_seal_keys(inner);
  }

 private:
  /// Runs `read` with a visitor that decrypts for `visit`. A record that does not decrypt ends the
  /// read, and fails it.
  template <typename Read>
  auto decrypting(RecordVisitor visit, const Read& read) const -> decltype(read(visit)) {
    Decryptor decryptor{keys_, *cipher_};
    Status decrypted;
    auto outcome = read([&](const Record& stored) {
      const Result<Record> record = decryptor.decrypt(stored);
      if (record) return visit(*record);
      decrypted = record.error();
      return Visit::stop;
    });
    if (!decrypted) return decrypted.error();
    return outcome;
  }

  /// Refuses another replica's records before they are stored, if they could not be decrypted.
  Status admit_copy(std::string_view appends) {
    if (appends.empty()) return {};
    reload_if_due();
    const KeyIds ids = keys_named_in(appends);
    if (ids.empty()) {
      // Later in a log, these bytes can be what a repair has put in the place of records.
      if (const LogBounds log = bounds(); log.start != log.end) return {};
      return Error{Cause::damaged,
                   "the other replica's log is not encrypted. Give all replicas of a broker group "
                   "[storage.encrypted], or none."};
    }
    for (const KeyId id : ids) {
      if (keys_.has(id)) continue;
      reload();
      if (!keys_.has(id)) return keys_.lacks(id);
    }
    return usage_.use(ids);
  }

  /// A copied record is in the log, but the broker has not seen it. The broker's state would be
  /// wrong from here on, so the log must not grow.
  void halt(const Error& reason) {
    halted_ = Error{reason.cause,
                    "nothing more is stored until a restart, because a record from "
                    "another replica cannot be decrypted: " +
                        reason.message};
    host_.error(halted_.error().message);
  }

  void reload_if_due() {
    if (host_.steady_ms() >= next_reload_) reload();
  }

  void reload() {
    const std::scoped_lock lock{reloading_};
    next_reload_ = host_.steady_ms() + reload_interval_ms;
    const Status read = keys_.reload();
    if (read) return report_keys();
    report(read.error().message + " The keys that were read before stay in use.", true);
  }

  void report_keys() {
    KeyIds lacking = usage_.needed();
    const std::string needed = names_of(lacking);
    for (const KeyId id : keys_.in_file()) lacking.erase(id);
    if (!lacking.empty()) {
      return report(keys_.lacks(*lacking.begin()).message + " Otherwise the next start fails.",
                    true);
    }
    for (const KeyId id : archive_needs_) {
      if (std::ranges::count(keys_.in_file(), id) > 0) continue;
      return report(keys_.lacks_for_archive(id).message + " Otherwise the next start fails.", true);
    }
    const std::string archived =
        archive_needs_.empty() ? "" : " The archive needs " + names_of(archive_needs_) + '.';
    report("the key file holds " + names_of(keys_.in_file()) + ", of which the last encrypts. " +
               "The log needs " + needed + '.' + archived,
           false);
  }

  /// Logs a line unless it is the same as the one before.
  void report(const std::string& line, bool is_error) {
    if (std::exchange(last_report_, line) == line) return;
    is_error ? host_.error(line) : host_.info(line);
  }

  const Host host_;
  const Cipher cipher_;
  KeyRing keys_{host_.text("key_file")};
  KeyUsage usage_;
  const BlockCipher blocks_{keys_, *cipher_};

  // Only the one caller that appends uses these.
  Encryptor encryptor_{keys_, *cipher_};
  Status halted_;

  std::atomic<TimeMs> next_reload_ = host_.steady_ms() + reload_interval_ms;
  /// Guards the reading of the key file, and the members below.
  std::mutex reloading_;
  KeyIds archive_needs_;
  std::string last_report_;
};

Error has_no_key_file() {
  return {Cause::invalid_argument,
          "it has no key. Run `openssl rand -hex 32 > keel.keys`, and set key_file = "
          "\"keel.keys\"."};
}

/// For `keel config check`, which opens no store.
Result<Checkup> check_key_file(Host host, CheckMode /*mode*/) {
  if (!host.find_text("key_file")) return has_no_key_file();
  if (const Status read = KeyRing{host.text("key_file")}.reload(); !read) return read.error();
  return Checkup{};
}

Result<std::unique_ptr<Storage>> wrap(Host host, std::unique_ptr<Storage> inner) {
  if (!host.find_text("key_file")) return has_no_key_file();
  EncryptedStorage::Cipher cipher{EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr),
                                  EVP_CIPHER_free};
  if (!cipher)
    return Error{Cause::unsupported, "OpenSSL has no AES-256-GCM. Check its configuration."};
  Storage& wrapped = *inner;
  auto storage =
      std::make_unique<EncryptedStorage>(host, wrapped, std::move(inner), std::move(cipher));
  if (const Status opened = storage->open(); !opened) return opened.error();
  return {std::move(storage)};
}

constexpr auto settings = std::to_array<keel_setting>({
    {"wraps", KEEL_SETTING_TEXT, R"("commitlog")",
     "The storage plugin that keeps the data. To change that plugin's settings, give it its own "
     "table."},
    {"key_file", KEEL_SETTING_TEXT, nullptr,
     "A file with one key of 64 hex digits on each line. New records are encrypted with the last "
     "key. Required."},
});

keel_plugin describe_plugin() {
  keel_plugin plugin = *wrapping_storage_plugin<wrap>(
      {.name = "encrypted",
       .version = KEEL_VERSION,
       .summary = "Encrypts the records of another storage with AES-256-GCM.",
       .settings = settings});
  static Factory<Storage> factory = *static_cast<const Factory<Storage>*>(plugin.table);
  factory.check = check_key_file;
  plugin.table = &factory;
  return plugin;
}

}  // namespace
}  // namespace keel::encrypted

const keel_plugin* keel_plugin_entry() {
  static const keel_plugin plugin = keel::encrypted::describe_plugin();
  return &plugin;
}
