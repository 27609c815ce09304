// Collects samples, and writes them in Prometheus's text format.
#pragma once

#include <future>
#include <keel/function_ref.hpp>
#include <keel/histogram.hpp>
#include <keel/services/catalog.hpp>
#include <map>
#include <string>
#include <vector>

namespace keel::http {

using Labels = std::vector<std::pair<std::string, std::string>>;

class Exposition {
 public:
  /// On every sample.
  Labels common;

  /// A name that ends in "_total" is a counter's. Samples with the same labels add up.
  void add(const std::string& name, std::string_view help, Labels labels, auto value) {
    family(name, help).samples[std::move(labels)] += static_cast<double>(value);
  }
  /// Each of `bounds` must be one of the histogram's, and in static storage.
  void add_histogram(const std::string& name, std::string_view help, Labels labels,
                     const Histogram& values, std::span<const double> bounds);

  std::string text() const;

 private:
  struct Family {
    std::string help;
    std::map<Labels, double> samples;
    std::map<Labels, Histogram> histograms;
  };

  Family& family(const std::string& name, std::string_view help);

  std::map<std::string, Family> families_;
};

/// RocketMQ's labels for a topic, and for a group that reads it.
Labels topic_labels(const BrokerIdentity& broker, const std::string& topic,
                    const std::string& group = {});
/// Adds those that RocketMQ's metrics of the store have.
Labels on_store(Labels labels = {});

/// Waits for the answer of a service call, which is fine on a connection's own thread.
template <typename T>
Result<T> await(FunctionRef<void(Done<Result<T>>)> call) {
  const auto promise = std::make_shared<std::promise<Result<T>>>();
  std::future<Result<T>> answer = promise->get_future();
  call([promise](Result<T> outcome) { promise->set_value(std::move(outcome)); });
  return answer.get();
}

}  // namespace keel::http
