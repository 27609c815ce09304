// `keel archive`, and what the doctor and the metrics say about an archive.

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "admin/findings.hpp"
#include "operations/api_description.hpp"
#include "operations/archive_fixture.hpp"
#include "operations/users_fixture.hpp"

namespace keel::test {
namespace {

using ::testing::ContainsRegex;

constexpr const char* audit_table = "[topics.audit]\nqueues = 1\nretention = 'forever'\n";

/// -1 if there is no such sample.
double archive_metric(const BrokerProcess& broker, const std::string& name) {
  const std::string metrics = fetch(broker.address("http") + "/metrics", {"--max-time", "3"}).text;
  const std::size_t start = metrics.find("\nkeel_archive_" + name + "{");
  return start == std::string::npos ? -1 : std::stod(metrics.substr(metrics.find("} ", start) + 2));
}

json archive_row(const Shell& shell) {
  return json::parse(shell.run({"archive", "status", "--json"}).output).at(0);
}

struct ArchiveCommands : ::testing::Test {
  void SetUp() override {
    shell.keel({"send", "audit"}, "one\ntwo\n");
    fill_log(*broker);
    ASSERT_TRUE(becomes([&] { return archive_row(shell)["objects"].get<int>(); }, 1));
  }

  std::filesystem::path only_object() const {
    for (const auto& file : std::filesystem::recursive_directory_iterator{objects}) {
      if (file.is_regular_file() && file.file_size() > 0) return file.path();
    }
    return {};
  }

  TempDir folder;
  const std::filesystem::path objects = folder.path() / "objects";
  const std::string tables = folder_archive_table(objects) + audit_table;
  const std::string toml = small_log_toml(folder.path() / "store", tables);
  std::optional<BrokerProcess> broker{std::in_place, toml};
  const Shell shell{broker->address("nameserver")};
};

TEST_F(ArchiveCommands, AHealthyArchiveIsShownAndIsNoFinding) {
  const json row = shell.report({"archive", "status"}).at(0);
  EXPECT_EQ(row["location"], objects.string());
  EXPECT_EQ(row["bytes"], std::filesystem::file_size(only_object()));
  EXPECT_EQ(row["fault"], nullptr);
  EXPECT_THAT(shell.keel({"archive", "status"}), ContainsRegex("LOCATION.*\nbroker-a +0 +master"));
  const std::string served = fetch(broker->address("http") + "/api/archive").text;
  EXPECT_EQ(json::parse(served)[0]["bytes"], row["bytes"]);
  EXPECT_EQ(ApiDescription::at(broker->address("http")).mistakes_in("/api/archive", served), "");
  EXPECT_EQ(archive_metric(*broker, "up"), 1);
  EXPECT_EQ(archive_metric(*broker, "size_bytes"), row["bytes"].get<double>());
  EXPECT_THAT(doctor_findings(shell), Not(HasSubstr("archive")));
}

TEST_F(ArchiveCommands, AMissingObjectIsNamed) {
  const std::filesystem::path object = only_object();
  ASSERT_TRUE(becomes([&] { return archive_row(shell)["waiting_bytes"].get<int>(); }, 0));
  ASSERT_EQ(broker->terminate(), 0);
  std::filesystem::remove(object);
  broker.emplace(toml);
  const Shell again{broker->address("nameserver")};
  RemotingClient{broker->address("remoting")}.call(requests::pull("billing", "audit", 0, 0));

  EXPECT_TRUE(again.exits(1, {"archive", "status"}, "replicas with a fault: 1"));
  EXPECT_THAT(archive_row(again)["damaged"].dump(), HasSubstr(object.filename()));
  EXPECT_THAT(doctor_findings(again),
              ContainsRegex("damaged or missing object[^\n]*" + object.filename().string()));
  EXPECT_EQ(archive_metric(*broker, "damaged_objects"), 1);
}

TEST_F(ArchiveCommands, AnArchiveThatWasLostIsDownUntilItIsAdopted) {
  ASSERT_EQ(broker->terminate(), 0);
  std::filesystem::remove_all(objects);
  broker.emplace(toml);
  const Shell again{broker->address("nameserver")};
  ASSERT_TRUE(becomes([&] { return archive_metric(*broker, "up"); }, 0));
  EXPECT_TRUE(again.exits(1, {"archive", "status"}, "replicas with a fault: 1"));
  EXPECT_THAT(doctor_findings(again), HasSubstr("of replica 0 of broker broker-a: archive down"));

  const Page adopted = fetch(broker->address("http") + "/api/archive/adopt",
                             posting(R"({"broker": "broker-a", "force": true})"));
  EXPECT_EQ(adopted.status, 200) << adopted.text;
  EXPECT_EQ(
      ApiDescription::at(broker->address("http")).mistakes_in("/api/archive/adopt", adopted.text),
      "");
  EXPECT_TRUE(becomes([&] { return archive_metric(*broker, "up"); }, 1));
}

TEST_F(ArchiveCommands, ARestoredBrokerInheritsUntilItAdopts) {
  const std::string backup = folder.path() / "backup";
  write_file(folder.path() / "live.toml", toml);
  write_file(folder.path() / "restored.toml", small_log_toml(folder.path() / "restored", tables));
  shell.keel({"store", "backup", "--to", backup, "-c", folder.path() / "live.toml"});
  ASSERT_EQ(broker->terminate(), 0);
  shell.keel({"store", "restore", backup, "-c", folder.path() / "restored.toml"});
  broker.emplace(small_log_toml(folder.path() / "restored", tables));
  const Shell again{broker->address("nameserver")};
  const auto size = std::filesystem::file_size(only_object());
  ASSERT_TRUE(becomes([&] { return archive_metric(*broker, "inherited_bytes"); },
                      static_cast<double>(size)));
  EXPECT_THAT(doctor_findings(again), HasSubstr("inherited objects"));

  EXPECT_TRUE(again.exits(1, {"archive", "adopt", "broker-a"},
                          fmt::format("with {} inherited bytes", size)));
  EXPECT_EQ(archive_row(again)["inherited_bytes"], size);
  EXPECT_EQ(again.report({"archive", "adopt", "broker-a", "--force"})["inherited_bytes"], size);
  EXPECT_EQ(archive_row(again)["inherited_bytes"], 0);
  EXPECT_THAT(doctor_findings(again), Not(HasSubstr("inherited")));
  EXPECT_EQ(again.keel({"consume", "audit", "--until-end"}), "one\ntwo\n");
}

TEST(NoArchive, TheCommandsSaySo) {
  const BrokerProcess broker{node_toml()};
  const Shell shell{broker.address("nameserver")};
  EXPECT_TRUE(shell.exits(0, {"archive", "status"}, "no broker has an archive"));
  EXPECT_TRUE(shell.exits(1, {"archive", "adopt", "broker-a"}, "no archive loaded"));
  EXPECT_TRUE(shell.exits(1, {"archive", "adopt", "broker-a", "--force"}, "no archive loaded"));
  EXPECT_TRUE(shell.exits(1, {"archive", "adopt", "broker-z"}, "broker-z"));
  EXPECT_EQ(archive_metric(broker, "up"), -1);
}

TEST(OtherArchive, ItsReplicaIsNamedWithTheArchiveThatItSees) {
  const TempDir folder;
  const auto replica = [&](const std::string& name, const std::string& rest) {
    return fmt::format(R"(
        transport.remoting.listen = "127.0.0.1:0"
        storage.commitlog.path = "data"
        archive.folder.path = "{}"
        topics.audit.retention = "forever"
        {})",
                       (folder.path() / name).string(), rest);
  };
  const BrokerProcess master{
      replica("right",
              "transport.remoting.nameserver_listen = '127.0.0.1:0'\n"
              "replication.master_slave = {mode = 'async', listen = '127.0.0.1:0'}")};
  const BrokerProcess slave{replica(
      "wrong",
      fmt::format(
          "broker.nameservers = ['{}']\nreplication.master_slave = {{id = 1, master = '{}'}}",
          master.address("nameserver"), master.address("replication")))};
  const Shell shell{master.address("nameserver")};
  ASSERT_TRUE(becomes([&] { return shell.run({"archive", "status"}).output; },
                      ContainsRegex("1 +slave +[^ ]*/wrong [^\n]*is not this broker group's")));
  const std::string findings = doctor_findings(shell);
  EXPECT_THAT(findings, HasSubstr("/wrong of replica 1 of broker broker-a: archive down"));
  EXPECT_THAT(findings, Not(HasSubstr("unreachable")));
}

TEST(ArchiveRights, OnlyAnAdministratorAdoptsAndTheAuditLogHasIt) {
  const TempDir folder;
  const BrokerProcess broker{
      node_toml("secret = 'shared'", folder_archive_table(folder.path()) + R"(
      [log]
      format = "json"
      [users.root]
      secret = "root-secret"
      admin = true
      [users.watcher]
      secret = "watcher-secret"
      observe = true)")};
  RemotingClient watcher = logged_in(broker.address("remoting"), "watcher");
  watcher.call_ok({RequestCode::keel_archive_state});
  EXPECT_EQ(watcher.call({RequestCode::keel_adopt_archive}).response_code(),
            ResponseCode::no_permission);
  logged_in(broker.address("remoting"), "root").call_ok({RequestCode::keel_adopt_archive});
  EXPECT_TRUE(becomes([&] { return audit_lines(broker.log()); },
                      ElementsAre(HasSubstr("watcher,adopt archive,,refused"),
                                  HasSubstr("root,adopt archive,,done"))));
}

/// The kernel accepts its connections, and nobody ever reads them.
class SilentServer {
 public:
  SilentServer() {
    socklen_t size = sizeof address_;
    auto* address = reinterpret_cast<sockaddr*>(&address_);
    if (bind(socket_, address, size) != 0 || listen(socket_, 64) != 0 ||
        getsockname(socket_, address, &size) != 0)
      throw std::runtime_error("cannot listen on loopback");
  }
  SilentServer(const SilentServer&) = delete;
  SilentServer& operator=(const SilentServer&) = delete;
  ~SilentServer() { close(socket_); }

  std::uint16_t port() const { return ntohs(address_.sin_port); }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address_{
      .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
};

TEST(HangingArchive, TheCommandsAndTheMetricsStillAnswer) {
  const SilentServer silent;
  const TempDir folder;
  const BrokerProcess broker{
      small_log_toml(folder.path(),
                     fmt::format("[archive.s3]\nendpoint = 'http://127.0.0.1:{}'\nbucket = "
                                 "'keel'\nregion = 'us-east-1'\n{}",
                                 silent.port(), audit_table)),
      {"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test"}};
  const Shell shell{broker.address("nameserver")};
  shell.keel({"send", "audit"}, "one\n");
  fill_log(broker);

  EXPECT_TRUE(
      becomes([&] { return archive_metric(broker, "longest_call_seconds"); }, ::testing::Gt(0)));
  EXPECT_TRUE(becomes([&] { return archive_metric(broker, "waiting_bytes"); }, ::testing::Gt(0)));
  EXPECT_GT(archive_row(shell)["longest_call_ms"], 0);
  EXPECT_THAT(doctor_findings(shell), Not(HasSubstr("unreachable")));
}

std::vector<std::string_view> archive_problems(const ArchiveState& state, bool is_master = true) {
  admin::Findings findings;
  admin::check_archives({.archives = {{"broker-a", 0, is_master, state}}}, findings);
  std::vector<std::string_view> problems;
  for (const admin::Finding& finding : findings) problems.push_back(finding.problem);
  return problems;
}

TEST(ArchiveFindings, SlowAfterTenSecondsAndBehindAfterFiveMinutes) {
  EXPECT_THAT(archive_problems({.waiting_ms = 299'999, .longest_call_ms = 9'999}), ElementsAre());
  const ArchiveState late{.waiting_ms = 300'000, .longest_call_ms = 10'000};
  EXPECT_THAT(archive_problems(late), ElementsAre("archive slow", "archive behind"));
  EXPECT_THAT(archive_problems(late, /*is_master=*/false), ElementsAre("archive slow"));
}

}  // namespace
}  // namespace keel::test
