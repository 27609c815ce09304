#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "common/java_properties.hpp"
#include "common/text.hpp"
#include "kernel/config.hpp"
#include "kernel/units.hpp"
#include "migration/conversion.hpp"

namespace keel::migration {
namespace {

using kernel::to_toml;

/// Takes each key out as it is read, so that the rest can be listed. It keeps the first mistake.
class BrokerConf {
 public:
  explicit BrokerConf(std::string_view file) {
    for (auto& [key, value] : read_java_properties(file)) {
      // Refuse it, or a durability setting that is mangled in this way would be ignored as unknown.
      if (!std::ranges::all_of(key, absl::ascii_isgraph)) {
        refuse(
            "a key holds something other than ASCII letters. Save the file as UTF-8, and retype "
            "the line that starts with \"" +
            key.substr(0, 40) + "\".");
      }
      left_[key] = std::move(value);
    }
  }

  std::optional<std::string> text(const std::string& key) {
    auto taken = left_.extract(key);
    if (!taken || taken.mapped().empty()) return std::nullopt;
    return taken.mapped();
  }

  std::optional<std::int64_t> number(const std::string& key) {
    const std::optional<std::string> given = text(key);
    const auto value = given ? parse_number<std::int64_t>(*given) : std::nullopt;
    if (given && !(value >= 0))
      refuse(fmt::format("{} is \"{}\". Write a whole number, with no comment after it.", key,
                         *given));
    return value;
  }

  /// The first is the default.
  std::string one_of(const std::string& key, std::initializer_list<std::string_view> choices) {
    const std::string given =
        absl::AsciiStrToUpper(text(key).value_or(std::string{*choices.begin()}));
    if (std::ranges::count(choices, given) == 0) {
      refuse(fmt::format("{} is \"{}\". Write one of {}, with no comment after it.", key, given,
                         fmt::join(choices, ", ")));
    }
    return given;
  }

  bool is_on(const std::string& key) { return one_of(key, {"FALSE", "TRUE"}) == "TRUE"; }
  bool has(const std::string& key) const { return left_.contains(key); }

  void refuse(std::string why) {
    if (outcome_) outcome_ = Error{Cause::invalid_argument, std::move(why)};
  }

  const Status& outcome() const { return outcome_; }
  const std::map<std::string, std::string>& left() const { return left_; }

 private:
  std::map<std::string, std::string> left_;
  Status outcome_;
};

enum class Form : std::uint8_t { text, boolean, number, size, milliseconds, hours };

struct Equivalent {
  const char* theirs;
  const char* table;
  const char* ours;
  Form form;
};

constexpr auto equivalents = std::to_array<Equivalent>({
    {"brokerClusterName", "broker", "cluster", Form::text},
    {"brokerIP1", "broker", "advertise", Form::text},
    {"autoCreateTopicEnable", "broker", "auto_create_topics", Form::boolean},
    {"autoCreateSubscriptionGroup", "broker", "auto_create_groups", Form::boolean},
    {"maxMessageSize", "broker", "max_message_size", Form::size},
    {"transactionTimeOut", "broker", "transaction_timeout", Form::milliseconds},
    {"transactionCheckInterval", "broker", "transaction_check_interval", Form::milliseconds},
    {"transactionCheckMax", "broker", "transaction_max_checks", Form::number},
    {"maxTransferCountOnMessageInMemory", "transport.remoting", "max_pull_messages", Form::number},
    {"fileReservedTime", "storage.commitlog", "retention", Form::hours},
    {"flushIntervalCommitLog", "storage.commitlog", "flush_interval", Form::milliseconds},
    {"mappedFileSizeCommitLog", "storage.commitlog", "segment_size", Form::size},
});

std::string value_of(BrokerConf& conf, const Equivalent& setting) {
  if (setting.form == Form::text) return to_toml(conf.text(setting.theirs).value_or(""));
  if (setting.form == Form::boolean) return conf.is_on(setting.theirs) ? "true" : "false";
  const std::int64_t number = conf.number(setting.theirs).value_or(0);
  if (setting.form == Form::number) return std::to_string(number);
  if (setting.form == Form::hours) return to_toml(fmt::format("{}h", number));
  return to_toml(format_quantity(number, setting.form == Form::size ? size_units : duration_units));
}

void convert_list(BrokerConf& conf, const char* theirs, const char* ours, Conversion& out) {
  const std::optional<std::string> text = conf.text(theirs);
  if (text)
    out.set("broker", ours,
            to_toml_list(absl::StrSplit(*text, absl::ByAnyChar("; "), absl::SkipEmpty{})));
}

void convert_replication(BrokerConf& conf, const std::string& master, const std::string& listen,
                         Conversion& out) {
  for (const char* mode : {"enableDLegerCommitLog", "enableControllerMode"}) {
    if (!conf.is_on(mode)) continue;
    conf.refuse(
        fmt::format("{} is true, and Keel has no such mode. Its failover runs on etcd: remove the "
                    "key, and take the replication table from conf/failover.toml.",
                    mode));
  }
  const bool names_role = conf.has("brokerRole");
  const std::string role = conf.one_of("brokerRole", {"ASYNC_MASTER", "SYNC_MASTER", "SLAVE"});
  const std::int64_t id = conf.number("brokerId").value_or(0);
  const std::int64_t copies = conf.number("inSyncReplicas").value_or(1);
  if (!names_role && copies <= 1 && id == 0) return out.add_table("replication.standalone");

  const std::string table = "replication.master_slave";
  if (role == "SLAVE" || id != 0) {
    const std::string address = conf.text("haMasterAddress").value_or(master);
    if (address.empty())
      conf.refuse("a slave must be told its master's replication address. Add --master HOST:PORT.");
    out.set(table, "id", std::to_string(std::max<std::int64_t>(id, 1)));
    out.set(table, "master", to_toml(master.empty() ? address : master));
    return;
  }
  const bool waits = role == "SYNC_MASTER" || copies > 1;
  out.set(table, "mode", to_toml(waits ? "sync" : "async"));
  out.set(table, "listen", to_toml(listen));
  if (waits) out.set(table, "min_replicas", std::to_string(std::max<std::int64_t>(copies, 1)));
  if (waits && copies <= 1) {
    out.warn(
        "as in RocketMQ, this master stores sends while it has no slave. Set min_replicas = 2 "
        "to refuse them instead");
  }
}

/// RocketMQ names a broker after its machine, and consumers' offsets go by that name.
std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string_view why_left_out(const std::string& key) {
  if (key.starts_with("storePath"))
    return "Keel needs a folder of its own. Copy the data with `keel import rocketmq`";
  if (key == "deleteWhen") return "messages are deleted as they expire";
  if (key == "diskMaxUsedSpaceRatio")
    return "a full disk refuses sends, and deletes nothing early. See retention_size";
  if (key == "enablePropertyFilter" || key == "traceTopicEnable" || key == "timerWheelEnable")
    return "it is always on";
  return "Keel has no such setting";
}

}  // namespace

Status convert_broker_conf(std::string_view text, const std::string& master, Conversion& out) {
  BrokerConf conf{text};
  out.set("broker", "name", to_toml(conf.text("brokerName").value_or(host_name())));
  convert_list(conf, "namesrvAddr", "nameservers", out);
  convert_list(conf, "messageDelayLevel", "delay_levels", out);

  constexpr std::int64_t usual_port = 10'911;
  const std::string host = conf.text("bindAddress").value_or("0.0.0.0");
  const std::int64_t port = conf.number("listenPort").value_or(usual_port);
  const auto address = [&](std::int64_t at) {
    return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, at)
                                               : fmt::format("[{}]:{}", host, at);
  };
  out.set("transport.remoting", "listen", to_toml(address(port)));
  out.set("transport.remoting", "vip_listen", to_toml(address(port - 2)));
  // Brokers that share a machine have ports of their own, so the rest is told apart by those.
  const std::int64_t console_port =
      conf.number("metricsPromExporterPort").value_or(port == usual_port ? 5'557 : port - 1);
  out.set("transport.http", "listen", to_toml(fmt::format("127.0.0.1:{}", console_port)));

  const bool syncs = conf.one_of("flushDiskType", {"ASYNC_FLUSH", "SYNC_FLUSH"}) == "SYNC_FLUSH";
  out.set("storage.commitlog", "path",
          to_toml(port == usual_port ? "data" : fmt::format("data-{}", port)));
  out.set("storage.commitlog", "flush", to_toml(syncs ? "sync" : "async"));
  for (const Equivalent& setting : equivalents) {
    if (conf.has(setting.theirs) && !conf.left().at(setting.theirs).empty()) {
      out.set(setting.table, setting.ours, value_of(conf, setting));
    }
  }
  const std::int64_t replication_port = conf.number("haListenPort").value_or(port + 1);
  convert_replication(conf, master, address(replication_port), out);
  for (const char* plugin : {"filter.tag", "filter.sql92", "allocator.average", "allocator.circle",
                             "allocator.consistent_hash"}) {
    out.add_table(plugin);
  }
  for (const char* key : {"aclEnable", "authenticationEnabled", "authorizationEnabled"}) {
    if (conf.is_on(key)) out.expect_users(key);
  }
  for (const auto& [key, value] : conf.left()) out.leave_out(key, why_left_out(key));
  return conf.outcome();
}

}  // namespace keel::migration
