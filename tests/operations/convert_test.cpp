// `keel config convert`, and what `keel import` refuses. The interop suite "operators" imports
// real stores.

#include <unistd.h>

#include <set>
#include <sstream>

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

Finished convert(const std::string& name, std::string_view text, Arguments more = {}) {
  const TempDir folder;
  write_file(folder.path() / name, text);
  more.insert(more.begin(), {"config", "convert", name});
  return run_keel(more, folder.path());
}

TEST(Convert, CarriesOverWhatItCanAndListsTheRest) {
  const Finished converted = convert(
      "broker.conf",
      "brokerName = east\nnamesrvAddr=ns1:9876;ns2:9876\nlistenPort=20911\n"
      "flushDiskType=SYNC_FLUSH\nbrokerRole=SYNC_MASTER\ninSyncReplicas=2\nfileReservedTime=48\n"
      "messageDelayLevel=1s 2h\nmaxMessageSize=65536\ndeleteWhen=04\ninitUser=hunter2\n");
  for (const char* line :
       {R"(name = "east")", R"(nameservers = ["ns1:9876", "ns2:9876"])",
        R"(listen = "0.0.0.0:20911")", R"(vip_listen = "0.0.0.0:20909")", R"(flush = "sync")",
        R"(mode = "sync")", "min_replicas = 2", R"(retention = "48h")",
        R"(delay_levels = ["1s", "2h"])", R"(max_message_size = "64KiB")"}) {
    EXPECT_THAT(converted.output, HasSubstr("\n" + std::string{line} + "\n"));
  }
  EXPECT_THAT(converted.errors, ::testing::MatchesRegex(
                                    "[^\n]*over: deleteWhen[^\n]*\n[^\n]*over: initUser[^\n]*\n"));
  EXPECT_THAT(converted.errors, Not(HasSubstr("hunter2")));
}

TEST(Convert, KeepsRocketMqsDefaultFlush) {
  EXPECT_THAT(convert("broker.conf", "brokerName=east\n").output,
              HasSubstr("\nflush = \"async\"\n"));
}

TEST(Convert, ALoneSyncMasterStoresSendsAndSaysSo) {
  const Finished converted = convert("broker.conf", "brokerRole=SYNC_MASTER\n");
  EXPECT_THAT(converted.output, HasSubstr("\nmin_replicas = 1\n"));
  EXPECT_THAT(converted.errors, HasSubstr("no slave"));
}

TEST(Convert, ABrokerWithoutANameGetsItsMachines) {
  std::array<char, 256> host{};
  ASSERT_EQ(gethostname(host.data(), host.size() - 1), 0);
  EXPECT_THAT(convert("broker.conf", "").output,
              HasSubstr(fmt::format("name = \"{}\"", host.data())));
}

TEST(Convert, TwoBrokersOfOneMachineShareNoPortAndNoFolder) {
  const auto values_of = [](const char* file) {
    std::set<std::string> values;
    std::istringstream lines{convert("broker.conf", file).output};
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("path = ") || line.find("listen = ") != std::string::npos) {
        values.insert(line.substr(line.find_last_of(":=")));
      }
    }
    return values;
  };
  std::set<std::string> all = values_of("");
  all.merge(values_of("listenPort=10921"));
  all.merge(values_of("listenPort=10925"));
  EXPECT_EQ(all.size(), 3 * 4);
}

TEST(Convert, WarnsThatAnyoneMayConnectOnlyIfThereAreNoUsers) {
  const TempDir folder;
  const std::string acl = folder.path() / "plain_acl.yml";
  write_file(acl, "accounts: [{accessKey: clerk1, secretKey: abcdefgh}]");
  EXPECT_THAT(convert("broker.conf", "aclEnable=true").errors, HasSubstr("ANYONE MAY CONNECT"));
  EXPECT_EQ(convert("broker.conf", "aclEnable=true", {acl}).errors, "");
  EXPECT_EQ(convert("broker.conf", "aclEnable=false").errors, "");
}

TEST(Convert, GrantsNothingForAWordOrAPatternThatRocketMqDoesNotKnow) {
  const Finished converted = convert("plain_acl.yml", R"(
accounts:
  - accessKey: a
    secretKey: x
    defaultTopicPerm: ANY
    topicPerms: [orders=PUB | SUB, "order_*=PUB", "*=SUB", news=PUB, news=SUB]
)");
  EXPECT_THAT(converted.output,
              ::testing::EndsWith("publish = [\"*_REPLY_TOPIC\"]\nsubscribe = [\"news\"]\n"));
  for (const char* entry : {R"("ANY")", R"("PUB | SUB")", R"("order_*")", R"("*")"}) {
    EXPECT_THAT(converted.errors, HasSubstr(entry));
  }
}

TEST(Convert, ReadsAFileAsPeopleSaveIt) {
  const Finished clean = convert("broker.conf", "flushDiskType=SYNC_FLUSH\nnamesrvAddr=a:1;b:2\n");
  const Finished saved = convert("broker.conf",
                                 "\xEF\xBB\xBF  flushDiskType : SYNC_FLUSH \t\r\n# 刷盘方式\r\n"
                                 "! \xCB\xA2\xC5\xCC\r\nnamesrvAddr=a\\:1;\\\r\n   b:2");
  EXPECT_EQ(saved.output, clean.output);
  EXPECT_EQ(saved.errors, "");
}

TEST(Convert, KnowsAnAclFileByItsEndingInAnyCase) {
  EXPECT_THAT(convert("ACL.YML", "accounts: [{accessKey: clerk1, secretKey: abcdefgh}]").output,
              HasSubstr("[users."));
}

TEST(Convert, FailsOnDurabilityThatItCannotHonour) {
  for (const auto& [line, complaint] :
       {std::pair{"enableDLegerCommitLog=true", "enableDLegerCommitLog"},
        {"enableControllerMode=true", "failover"},
        {"flushDiskType=SYNC_FLUSH # safe", "SYNC_FLUSH"},
        {"\xC2\xA0"
         "flushDiskType=SYNC_FLUSH",
         "ASCII"},
        {"inSyncReplicas=17", "min_replicas"},
        {"brokerRole=SLAVE", "--master"}}) {
    const Finished converted = convert("broker.conf", line);
    EXPECT_EQ(converted.exit_code, 1) << line;
    EXPECT_EQ(converted.output, "");
    EXPECT_THAT(converted.errors, HasSubstr(complaint));
  }
  EXPECT_THAT(
      convert("broker.conf", "brokerRole=SLAVE\nbrokerId=2", {"--master", "a:10912"}).output,
      HasSubstr("id = 2\nmaster = \"a:10912\"\n"));
}

TEST(Convert, AccountsKeepTheirRights) {
  const Finished converted = convert("plain_acl.yml", R"(
globalWhiteRemoteAddresses: [10.10.103.*]
accounts:
  - accessKey: shop.eu
    secretKey: 0123"45
    whiteRemoteAddress:
    defaultTopicPerm: SUB
    defaultGroupPerm: DENY
    topicPerms: [orders=PUB|SUB, salaries=DENY]
    groupPerms: [billing=SUB]
)");
  EXPECT_THAT(converted.errors,
              ::testing::MatchesRegex("[^\n]*globalWhiteRemoteAddresses[^\n]*\n"));
  const BrokerProcess broker{node_toml("", converted.output + "[topics.salaries]\n[topics.news]")};
  RemotingClient shop{broker.address("remoting")};
  shop.credentials = {"shop.eu", "0123\"45"};
  const auto may = [&](const Request& request) {
    return shop.call(request).response_code() != ResponseCode::no_permission;
  };
  EXPECT_TRUE(may(requests::send("orders", 0, "paid")));
  EXPECT_FALSE(may(requests::send("news", 0, "none")));
  EXPECT_TRUE(may(requests::pull("billing", "news", 0, 0)));
  EXPECT_FALSE(may(requests::pull("billing", "salaries", 0, 0)));
  EXPECT_FALSE(may(requests::pull("audit", "orders", 0, 0)));
}

TEST(Convert, AnAccountThatCannotKeepItsNameOrItsLimitsIsNamed) {
  const auto complaint = [](const std::string& accounts) {
    return convert("plain_acl.yml", "accounts: [" + accounts + "]").errors;
  };
  EXPECT_THAT(complaint("{accessKey: a, secretKey: x}, {accessKey: a, secretKey: y}"),
              HasSubstr("used twice"));
  EXPECT_THAT(complaint("{accessKey: a/b, secretKey: x}"), HasSubstr("Choose another"));
  EXPECT_THAT(complaint("{accessKey: a, secretKey: x, admin: true, topicPerms: [audit=DENY]}"),
              HasSubstr("an admin may do everything"));
}

TEST(Import, RefusesAStoreWhoseLogAndIndexDisagree) {
  std::string record;
  append_record(record, {.topic = "orders"}, {});
  std::string index;
  for (const Position position : {Position{0}, record.size()}) {
    append_big_endian<Position>(index, position);
    append_big_endian<std::uint32_t>(index, static_cast<std::uint32_t>(record.size()));
    append_big_endian<std::int64_t>(index, 0);
  }

  for (const bool has_index : {true, false}) {
    const TempDir folder;
    const auto put = [&](const std::string& name, std::string_view bytes) {
      std::filesystem::create_directories((folder.path() / "store" / name).parent_path());
      write_file(folder.path() / "store" / name, bytes);
    };
    put("config/topics.json",
        R"({"topicConfigTable": {"orders": {"readQueueNums": 1, "writeQueueNums": 1, "perm": 6}}})");
    put("commitlog/00000000000000000000", record + std::string(1'000, '\0'));
    if (has_index) put("consumequeue/orders/0/00000000000000000000", index);
    EXPECT_THAT(run_keel({"import", "rocketmq", "store"}, folder.path()).errors,
                HasSubstr(has_index ? "lacks offset 1 of queue 0" : "no consumequeue"));
  }
}

TEST(Import, RefusesOtherKindsOfStoreByNameAndWritesNothing) {
  for (const auto& [file, complaint] : {std::pair{"dledger-n0/data", "DLedger"},
                                        {"consumequeue/CURRENT", "RocksDB"},
                                        {"config/rdb/CURRENT", "RocksDB"},
                                        {"notes/today", "storePathRootDir"}}) {
    const TempDir folder;
    std::filesystem::create_directories((folder.path() / "store" / file).parent_path());
    write_file(folder.path() / "store" / file, "");
    EXPECT_THAT(run_keel({"import", "rocketmq", "store"}, folder.path()).errors,
                HasSubstr(complaint));
    EXPECT_FALSE(std::filesystem::exists(folder.path() / "data"));
  }
}

TEST(Import, ThatFailedCannotBeServed) {
  const TempDir folder;
  for (const char* inner : {"store/config", "store/commitlog"})
    std::filesystem::create_directories(folder.path() / inner);
  write_file(folder.path() / "store/config/topics.json", "{}");
  write_file(folder.path() / "store/commitlog/00000000000000000000", "this is no record");
  EXPECT_THAT(run_keel({"import", "rocketmq", "store"}, folder.path()).errors,
              HasSubstr("damaged at position 0"));
  write_file(
      folder.path() / "keel.toml",
      "transport.remoting.listen = '127.0.0.1:0'\n[storage.commitlog]\n[replication.standalone]");
  EXPECT_THAT(run_keel({"serve", "-c", "keel.toml"}, folder.path()).errors,
              HasSubstr("import that did not finish"));
}

TEST(Convert, TellsAMissingFileFromAHugeOne) {
  EXPECT_THAT(convert("broker.conf", "", {"absent.conf"}).errors, HasSubstr("No such file"));
  EXPECT_THAT(convert("broker.conf", std::string(5 << 20, '#')).errors, HasSubstr("4 MiB"));
}

}  // namespace
}  // namespace keel::test
