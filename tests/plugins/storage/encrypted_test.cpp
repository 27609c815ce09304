// [storage.encrypted] around the real commitlog, without a broker.
#include <gmock/gmock.h>

#include <keel/conformance/storage.hpp>
#include <set>
#include <string>

#include "plugins/storage/commitlog_store.hpp"

namespace keel::test {
namespace {

using conformance::Payloads;
using conformance::StorageConformance;
using conformance::StorageRig;
using testing::HasSubstr;
using testing::Not;

const std::string key_a = std::string(64, 'a') + '\n';
const std::string key_b = std::string(64, 'b') + '\n';
/// The start of `printf 'keel key id' | openssl mac -digest SHA256 -macopt hexkey:KEY HMAC`.
const std::string id_a = "af62aa15";
const std::string id_b = "c6908cfe";

struct EncryptedStore : CommitLogStore {
  EncryptedStore() { write_file(key_file, key_a); }

  Result<std::unique_ptr<Storage>> try_open_encrypted() {
    close();
    auto opened = try_open("retention_size = '512KiB'\n" + std::string{small_files});
    if (!opened) return opened;
    inner = opened->get();
    const keel_plugin& plugin = PluginRig::load("storage.encrypted");
    return static_cast<const Factory<Storage>*>(plugin.table)
        ->wrap(plugins.host(plugin, "key_file = '" + key_file.string() + "'"), std::move(*opened));
  }

  Result<std::unique_ptr<Storage>> try_open_with(std::string_view keys) {
    write_file(key_file, keys);
    return try_open_encrypted();
  }

  void open_with(std::string_view keys) { storage = must(try_open_with(keys)); }

  /// The next append reads the file again.
  void change_keys(std::string_view keys) {
    write_file(key_file, keys);
    advance(1'000);
  }

  std::string stored_at(Position position) const {
    std::string stored;
    must(inner->read_at(position, [&](const Record& record) { stored = record.payload; }));
    return stored;
  }

  std::filesystem::path key_file = temporary.path() / "keys";
  Storage* inner = nullptr;
};

class EncryptedRig final : public StorageRig {
 public:
  Result<std::unique_ptr<Storage>> open() override { return store_.try_open_encrypted(); }
  bool persistent() const override { return true; }
  std::size_t wrappers() const override { return 1; }
  TimeMs now_ms() const override { return store_.plugins.now_ms(); }
  bool damage(const Record& record) override {
    const std::string segment = read_file(store_.files_in("log").front());
    store_.flip_bit_at(segment.find(store_.stored_at(record.position)));
    return true;
  }

 private:
  EncryptedStore store_;
};

INSTANTIATE_TEST_SUITE_P(Encrypted, StorageConformance,
                         testing::Values(conformance::storage_rig<EncryptedRig>));

struct Encryption : testing::Test, EncryptedStore {
  Encryption() { open_with(key_a); }
};

TEST_F(Encryption, APositionThatIsUsedAgainGetsANewNonce) {
  std::set<std::string> nonces;
  std::set<std::string> salts;
  for (int round = 0; round < 6; ++round) {
    const auto placed = append_all({{1, "the same text"}, {1, "the same text"}});
    for (const Placement& one : placed) {
      const std::string stored = stored_at(one.position);
      EXPECT_THAT(stored, Not(HasSubstr("same")));
      salts.insert(stored.substr(16, 16));
      nonces.insert(stored.substr(32, 12));
    }
    must(storage->truncate(placed.front().position));
    if (round == 2) open_with(key_a);
  }
  EXPECT_EQ(nonces.size(), 12U);
  EXPECT_EQ(salts.size(), 2U) << "one for each start";
}

TEST_F(Encryption, ASealedBlockOpensOnlyUnchangedAndUnderItsLabel) {
  const Seal seal{storage->seal_key(), "label"};
  const std::string block(4'096, 'x');
  std::set<std::string> all;
  std::string sealed;
  for (int round = 0; round < 4; ++round) {
    sealed.clear();
    must(storage->seal(seal, block, sealed));
    EXPECT_EQ(sealed.size(), block.size() + 40);
    all.insert(sealed.substr(24));
    if (round == 1) open_with(key_a);
  }
  EXPECT_EQ(all.size(), 4U) << "a nonce was used again";

  std::string opened = "before ";
  EXPECT_TRUE(fails(storage->unseal({seal.key, "other"}, sealed, opened), Cause::damaged));
  EXPECT_TRUE(fails(storage->unseal(seal, sealed.substr(0, 39), opened), Cause::damaged));
  for (const std::size_t at : {0, 20, 100, 4'135}) {
    std::string changed = sealed;
    changed[at] ^= 1;
    EXPECT_TRUE(fails(storage->unseal(seal, changed, opened), Cause::damaged)) << at;
  }
  must(storage->unseal(seal, sealed, opened));
  EXPECT_EQ(opened, "before " + block);
}

TEST_F(Encryption, ABlockOfTheFirstFormatStaysReadable) {
  // Python's `cryptography` package made it, from the description in block_cipher.hpp.
  const std::string hex =
      "000102030405060708090a0b0c0d0e0f0000000000000007eae126a47107d698aa51402d56f9f5b4b4520b70";
  std::string sealed;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    sealed += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  }
  std::string opened;
  must(storage->unseal({0xaf62aa15, "label"}, sealed, opened));
  EXPECT_EQ(opened, "paid");
}

TEST_F(Encryption, AKeyThatTheArchiveNeedsMustStayInTheFile) {
  const std::vector<SealKey> needed{storage->seal_key()};
  must(storage->require_seal_keys(needed));
  change_keys(key_b);
  append({1, "under b"});
  EXPECT_NE(storage->seal_key(), needed.front());
  EXPECT_TRUE(logged("the archive has objects under the key with the id " + id_a));

  open_with(key_b);
  EXPECT_TRUE(fails(storage->require_seal_keys(needed), Cause::io, id_a));
  write_file(key_file, key_a + key_b);
  must(storage->require_seal_keys(needed));
  EXPECT_TRUE(logged("The log needs " + id_b + ". The archive needs " + id_a + '.'));
}

TEST_F(Encryption, ARecordOfTheFirstFormatStaysReadable) {
  // Python's `cryptography` package made it, from the description in record_cipher.hpp.
  const std::string hex =
      "e76b65656c474301af62aa15509d55ea000102030405060708090a0b0c0d0e0f"
      "101112131415161718191a1b7549315e2948a7feff5ffd08bd2036069e0bd2da";
  std::string stored;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    stored += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  }
  const RecordDraft draft{.queue = 7, .payload = {stored}};
  Placement placed;
  must(inner->append({3, 1'767'225'600'000, {&draft, 1}}, {&placed, 1}));
  EXPECT_EQ(must(payload_at(placed.position)), "paid");
}

TEST_F(Encryption, ARecordThatWasChangedOrMovedIsDamaged) {
  const std::string sound = stored_at(append({1, "paid"}).position);
  const auto read_back = [&](QueueKey queue, const std::string& stored) {
    const RecordDraft draft{.queue = queue, .payload = {stored}};
    Placement placed;
    must(inner->append({epoch, time, {&draft, 1}}, {&placed, 1}));
    return payload_at(placed.position);
  };
  for (std::size_t byte = 0; byte < sound.size(); ++byte) {
    std::string changed = sound;
    changed[byte] ^= 1;
    EXPECT_TRUE(fails(read_back(1, changed), Cause::damaged)) << "byte " << byte;
    EXPECT_TRUE(fails(read_back(1, sound.substr(0, byte)), Cause::damaged)) << "size " << byte;
  }
  EXPECT_TRUE(fails(read_back(2, sound), Cause::damaged, "was changed after it was encrypted"));
  EXPECT_EQ(must(read_back(1, sound)), "paid");

  Payloads seen;
  EXPECT_TRUE(fails(storage->read_queue({.queue = 1}, Collector{&seen}), Cause::damaged));
  EXPECT_EQ(seen, Payloads{"paid"});
}

TEST_F(Encryption, AStartNeedsEveryKeyThatTheLogUses) {
  append({1, "under a"});
  change_keys(key_a + key_b);
  append({1, "under b"});

  EXPECT_TRUE(fails(try_open_with(key_b), Cause::io, "the id " + id_a));
  EXPECT_TRUE(fails(try_open_with(key_a), Cause::io, "the id " + id_b));
  open_with(key_b + key_a);
  EXPECT_EQ(read({.queue = 1}), (Payloads{"under a", "under b"}));
}

TEST_F(Encryption, AKeyCanBeRemovedOnceItsRecordsHaveExpired) {
  append({1, "under a"});
  change_keys(key_a + key_b);
  fill(2, 2 * StorageRig::retention_bytes);
  storage->expire(end_of_log);
  advance(1'000);
  append({1, "under b"});
  EXPECT_TRUE(logged("The log needs " + id_b + '.'));

  open_with(key_b);
  EXPECT_EQ(read({.queue = 1, .from = 1}), Payloads{"under b"});
}

TEST_F(Encryption, AnEmptiedLogNeedsNoOldKey) {
  append({1, "under a"});
  must(storage->restart_at(0));
  change_keys(key_a + key_b);
  append({1, "under b"});
  open_with(key_b);
  EXPECT_EQ(read({.queue = 1}), Payloads{"under b"});
}

TEST_F(Encryption, AKeyFileThatBreaksOrLosesAKeyIsReportedAndTheKeysStayInUse) {
  append({1, "first"});
  change_keys(key_a + "bbbb");
  append({1, "second"});
  EXPECT_TRUE(logged("on line 2"));
  change_keys(key_b);
  append({1, "third"});
  EXPECT_TRUE(logged("Otherwise the next start fails"));

  EXPECT_EQ(read({.queue = 1}), (Payloads{"first", "second", "third"}));
  EXPECT_FALSE(logged("aaaaaaaa") || logged("bbbbbbbb"));
}

TEST_F(Encryption, AKeyFileMayComeFromAnyEditor) {
  append({1, "kept"});
  const std::string digits(64, 'A');
  for (const std::string& keys : {digits, "\xEF\xBB\xBF" + digits + "\r\n",
                                  "# Made in May.\n\n \t" + digits + "  # The first.\n\n"}) {
    open_with(keys);
    EXPECT_EQ(read({.queue = 1}), Payloads{"kept"});
  }
}

TEST_F(Encryption, ABadKeyFileIsRefusedWithItsLine) {
  const auto refusal = [&](const std::string& keys, std::string_view text) {
    return fails(try_open_with(keys), Cause::invalid_argument, text);
  };
  EXPECT_TRUE(refusal("# Nothing yet.\n", "holds no key. Make a key with: openssl rand -hex 32"));
  EXPECT_TRUE(refusal(key_a + std::string(32, 'b'), "64 hex digits on line 2"));
  EXPECT_TRUE(refusal(std::string(64, 'g'), "64 hex digits on line 1"));
  EXPECT_TRUE(refusal(std::string(32, 'a') + std::string(32, '\0'), "64 hex digits on line 1"));
  EXPECT_TRUE(refusal("# Keys.\r" + key_a, "CR alone"));
  EXPECT_TRUE(refusal("\xFF\xFE" + key_a, "is UTF-16"));
  EXPECT_TRUE(refusal(key_a + std::string(64 * kib, '\n'), "larger than 64 KiB"));
  std::filesystem::remove(key_file);
  EXPECT_TRUE(fails(try_open_encrypted(), Cause::invalid_argument, "No such file"));
}

TEST_F(Encryption, ALostListOfKeysIsFoundAgainInTheLog) {
  append({1, "under a"});
  fill(2, 200 * kib);
  change_keys(key_a + key_b);
  append({1, "under b"});
  std::filesystem::remove(path / "note");

  EXPECT_TRUE(fails(try_open_with(key_a), Cause::io, "the id " + id_b));
  open_with(key_a + key_b);
  append({1, "more"});
  EXPECT_EQ(read({.queue = 1}), (Payloads{"under a", "under b", "more"}));
  EXPECT_TRUE(fails(try_open_with(key_b), Cause::io, "the id " + id_a));
}

TEST_F(Encryption, ADamagedListOfKeysIsRefused) {
  append({1, "a"});
  for (const char* rest : {"", "12345678\n\n", "nonsense 5\n\n"}) {
    write_file(path / "note", std::string{"written through [storage.encrypted]\n"} + rest);
    EXPECT_TRUE(fails(try_open_encrypted(), Cause::damaged, "note")) << rest;
  }
}

TEST_F(Encryption, AFollowerStoresNothingUntilItHasTheKey) {
  EncryptedStore follower;
  follower.open_with(key_a);
  append({1, "under a"});
  follower.catch_up(*this);
  const Position copied = end();
  change_keys(key_a + key_b);
  append({1, "under b"});

  EXPECT_TRUE(fails(follower.try_append_raw(must(raw(copied))), Cause::io, "the id " + id_b));
  EXPECT_EQ(follower.end(), copied);

  write_file(follower.key_file, key_b + key_a);
  follower.catch_up(*this);
  EXPECT_EQ(follower.read({.queue = 1}), (Payloads{"under a", "under b"}));
  EXPECT_TRUE(fails(follower.try_open_with(key_a), Cause::io, "the id " + id_b));
}

TEST_F(Encryption, AFollowerStopsAtARecordThatItCannotDecrypt) {
  EncryptedStore follower;
  follower.open_with(key_a);
  append({1, "sound"});
  const RecordDraft plain{.queue = 1, .payload = {"plain"}};
  Placement placed;
  must(inner->append({epoch, time, {&plain, 1}}, {&placed, 1}));
  append({1, "later"});

  Payloads seen;
  const auto copied = follower.storage->append_raw(
      must(raw(0)), [&](const Record& record) { seen.emplace_back(record.payload); });
  EXPECT_TRUE(fails(copied, Cause::damaged, "is not encrypted"));
  EXPECT_EQ(seen, Payloads{"sound"});
  const Position more = append({1, "more"}).position;
  EXPECT_TRUE(fails(follower.try_append_raw(must(raw(more))), Cause::damaged, "until a restart"));
  EXPECT_TRUE(fails(follower.try_append({{1, "own"}}), Cause::damaged, "until a restart"));
}

}  // namespace
}  // namespace keel::test
