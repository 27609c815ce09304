// Proofs that the core has checked a caller's rights. Only a Gateway makes them, and its calls need
// them, so a transport cannot forget the check. Take new ones for each request.
#pragma once

#include <keel/services/caller.hpp>
#include <memory>
#include <string>

namespace keel {

/// The caller may send to the topic or read it, and so may see its route.
class TopicPermit {
 public:
  const Caller& caller() const { return grant_->caller; }
  const std::string& topic() const { return grant_->topic; }

 private:
  friend class Gateway;
  friend class SendPermit;
  friend class ReadPermit;

  struct Grant {
    Caller caller;
    std::string topic;
    std::string group;
  };

  explicit TopicPermit(std::shared_ptr<const Grant> grant) : grant_(std::move(grant)) {}

  std::shared_ptr<const Grant> grant_;
};

/// The caller may send to the topic.
class SendPermit : public TopicPermit {
  using TopicPermit::TopicPermit;
};

/// The caller may read the topic as a member of the consumer group.
class ReadPermit : public TopicPermit {
  using TopicPermit::TopicPermit;

 public:
  const std::string& group() const { return grant_->group; }
};

}  // namespace keel
