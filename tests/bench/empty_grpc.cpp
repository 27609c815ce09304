// What sends, receives and acks cost grpc++ alone: this serves the calls as Keel does, but only
// builds the replies.

#include <absl/synchronization/mutex.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <messaging.grpc.pb.h>

#include <cstdio>
#include <string>

namespace {

namespace v2 = apache::rocketmq::v2;

/// Writes the status, and then one message again and again.
class Receive final : public grpc::ServerWriteReactor<v2::ReceiveMessageResponse> {
 public:
  Receive(int messages, const v2::ReceiveMessageResponse& message)
      : left_(messages), message_(message) {
    status_.mutable_status()->set_code(v2::OK);
    StartWrite(&status_);
  }

  void OnWriteDone(bool ok) override {
    if (!ok || left_-- == 0) return Finish(grpc::Status::OK);
    StartWrite(&message_, grpc::WriteOptions{}.set_buffer_hint());
  }
  void OnDone() override { delete this; }

 private:
  int left_;
  const v2::ReceiveMessageResponse& message_;
  v2::ReceiveMessageResponse status_;
};

grpc::ServerUnaryReactor* finish(grpc::CallbackServerContext& context) {
  grpc::ServerUnaryReactor* const reactor = context.DefaultReactor();
  reactor->Finish(grpc::Status::OK);
  return reactor;
}

class EmptyService final : public v2::MessagingService::CallbackService {
 public:
  explicit EmptyService(std::size_t body_bytes) {
    message_.mutable_message()->set_body(std::string(body_bytes, 'x'));
    message_.mutable_message()->mutable_system_properties();
  }

 private:
  grpc::ServerUnaryReactor* SendMessage(grpc::CallbackServerContext* context,
                                        const v2::SendMessageRequest* request,
                                        v2::SendMessageResponse* response) override {
    response->mutable_status()->set_code(v2::OK);
    for (const v2::Message& message : request->messages()) {
      v2::SendResultEntry& entry = *response->add_entries();
      entry.mutable_status()->set_code(v2::OK);
      entry.set_message_id(message.system_properties().message_id());
    }
    return finish(*context);
  }

  grpc::ServerWriteReactor<v2::ReceiveMessageResponse>* ReceiveMessage(
      grpc::CallbackServerContext* /*context*/, const v2::ReceiveMessageRequest* request) override {
    return new Receive{request->batch_size(), message_};
  }

  grpc::ServerUnaryReactor* AckMessage(grpc::CallbackServerContext* context,
                                       const v2::AckMessageRequest* /*request*/,
                                       v2::AckMessageResponse* response) override {
    response->mutable_status()->set_code(v2::OK);
    return finish(*context);
  }

  v2::ReceiveMessageResponse message_;
};

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("usage: empty_grpc BODY_BYTES\n", stderr);
    return 2;
  }
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  EmptyService service{std::stoul(arguments[1])};
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  const auto server = builder.RegisterService(&service).BuildAndStart();
  if (!server) return 1;
  std::printf("ready grpc=127.0.0.1:%d\n", port);
  std::fflush(stdout);
  server->Wait();
}
