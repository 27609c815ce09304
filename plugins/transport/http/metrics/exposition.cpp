#include "http/metrics/exposition.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>
#include <sstream>

#include "common/system_topics.hpp"

namespace keel::http {
namespace {

prometheus::ClientMetric::Histogram cumulative(const Histogram& values) {
  prometheus::ClientMetric::Histogram sums;
  sums.sample_sum = values.sum;
  for (std::size_t i = 0; i <= values.bounds.size(); ++i) {
    sums.sample_count += values.counts.at(i);
    const double bound =
        i < values.bounds.size() ? values.bounds[i] : std::numeric_limits<double>::infinity();
    sums.bucket.push_back({sums.sample_count, bound});
  }
  return sums;
}

}  // namespace

Exposition::Family& Exposition::family(const std::string& name, std::string_view help) {
  Family& found = families_[name];
  found.help = help;
  return found;
}

void Exposition::add_histogram(const std::string& name, std::string_view help, Labels labels,
                               const Histogram& values, std::span<const double> bounds) {
  family(name, help)
      .histograms.try_emplace(std::move(labels), Histogram{bounds})
      .first->second.add(values);
}

// It takes one family at a time, because the library's samples are many times their text.
std::string Exposition::text() const {
  using prometheus::MetricType;
  std::ostringstream out;
  for (const auto& [name, family] : families_) {
    MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    if (!family.histograms.empty()) type = MetricType::Histogram;
    std::vector<prometheus::MetricFamily> one{{name, family.help, type}};
    auto& metrics = one.front().metric;
    metrics.reserve(family.samples.size() + family.histograms.size());
    const auto add = [&](const Labels& labels) -> prometheus::ClientMetric& {
      prometheus::ClientMetric& metric = metrics.emplace_back();
      for (const Labels* some : {&labels, &common}) {
        for (const auto& [label, value] : *some) metric.label.push_back({label, value});
      }
      return metric;
    };
    for (const auto& [labels, value] : family.samples) {
      prometheus::ClientMetric& metric = add(labels);
      metric.counter.value = metric.gauge.value = value;
    }
    for (const auto& [labels, values] : family.histograms)
      add(labels).histogram = cumulative(values);
    prometheus::TextSerializer{}.Serialize(out, one);
  }
  return std::move(out).str();
}

Labels topic_labels(const BrokerIdentity& broker, const std::string& topic,
                    const std::string& group) {
  Labels labels{{"topic", topic}, {"is_system", is_system_topic(topic, broker) ? "true" : "false"}};
  if (group.empty()) return labels;
  labels.insert(labels.end(), {{"consumer_group", group},
                               {"is_retry", topic.starts_with(retry_prefix) ? "true" : "false"}});
  return labels;
}

Labels on_store(Labels labels) {
  labels.insert(labels.end(), {{"storage_type", "local"}, {"storage_medium", "disk"}});
  return labels;
}

}  // namespace keel::http
