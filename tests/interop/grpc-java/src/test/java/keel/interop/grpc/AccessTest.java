package keel.interop.grpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static keel.interop.grpc.fixture.Messages.message;
import static keel.interop.grpc.fixture.Refusals.assertRefused;
import static keel.interop.grpc.fixture.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import apache.rocketmq.v2.Code;
import apache.rocketmq.v2.MessagingServiceGrpc;
import apache.rocketmq.v2.Resource;
import apache.rocketmq.v2.Status;
import java.time.Duration;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import keel.interop.grpc.fixture.Clients;
import keel.interop.grpc.fixture.Sandbox;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.StaticSessionCredentialsProvider;
import org.apache.rocketmq.shaded.com.google.protobuf.Descriptors.FieldDescriptor;
import org.apache.rocketmq.shaded.com.google.protobuf.Message;
import org.apache.rocketmq.shaded.grpc.netty.NettyChannelBuilder;
import org.apache.rocketmq.shaded.io.grpc.CallOptions;
import org.apache.rocketmq.shaded.io.grpc.ClientCall;
import org.apache.rocketmq.shaded.io.grpc.ManagedChannel;
import org.apache.rocketmq.shaded.io.grpc.Metadata;
import org.apache.rocketmq.shaded.io.grpc.MethodDescriptor;
import org.apache.rocketmq.shaded.io.grpc.MethodDescriptor.PrototypeMarshaller;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class AccessTest {
  private static final String TIME = "20260101T000000Z";

  @RegisterExtension
  final Sandbox sandbox =
      Sandbox.guarded(
          """
          [users.clerk]
          secret = "clerk-secret"
          publish = ["orders"]
          subscribe = ["orders"]
          groups = ["billing"]
          addresses = ["127.0.0.0/8"]
          [users.outsider]
          secret = "outsider-secret"
          subscribe = ["other"]
          groups = ["other"]
          [users.root]
          secret = "root-secret"
          admin = true
          [users.far]
          secret = "far-secret"
          admin = true
          addresses = ["10.0.0.0/8"]
          """,
          "[topics.orders]");

  @Test
  void apachesClientWorksWithItsUsersRightsAlone() throws Exception {
    Clients clerk = clientsOf("clerk");
    clerk.producer("orders").send(message("orders", "paid").build());
    assertThat(clerk.pushConsumer("billing", "orders").await("paid")).hasSize(1);
    assertRefused(Code.UNAUTHORIZED, () -> clientsOf("outsider").producer("orders"));
  }

  @Test
  void everyRpcNeedsTheRightCredentials() throws Exception {
    assertThat(openRpcs(null, null)).isEmpty();
    assertThat(openRpcs("clerk", "guess")).isEmpty();
    assertThat(openRpcs("far", "far-secret")).isEmpty();
    assertThat(openRpcs("outsider", "outsider-secret"))
        .containsExactly("Heartbeat", "NotifyClientTermination");
    assertThat(openRpcs("clerk", "clerk-secret")).hasSize(13);
  }

  @Test
  void userFromTheLogHasTheRightsOfItsRulesUntilItIsDeleted() throws Exception {
    Map<String, String> user = Map.of("username", "temp", "subject", "User:temp");
    askAsRoot(3001, user, "{'password': 'temp-secret'}");
    eventually(
        () ->
            assertThat(openRpcs("temp", "temp-secret"))
                .containsExactly("Heartbeat", "NotifyClientTermination"));

    askAsRoot(
        3006,
        user,
        "{'policies': [{'entries': [{'resource': '*', 'actions': ['Pub', 'Sub'], 'decision': 'Allow'}]}]}");
    eventually(() -> assertThat(openRpcs("temp", "temp-secret")).hasSize(13));
    clientsOf("temp").producer("orders").send(message("orders", "paid").build());

    askAsRoot(3003, user, "");
    eventually(() -> assertThat(openRpcs("temp", "temp-secret")).isEmpty());
  }

  @Test
  void waitingReceiveOfADeletedUserGetsNothing() throws Exception {
    Map<String, String> user = Map.of("username", "temp");
    askAsRoot(3001, user, "{'password': 'temp-secret', 'userType': 'Super'}");
    eventually(() -> assertThat(openRpcs("temp", "temp-secret")).hasSize(13));
    var waiting =
        clientsOf("temp")
            .receiver("billing", "orders")
            .consumer()
            .receiveAsync(1, Duration.ofSeconds(10));

    askAsRoot(3003, user, "");
    eventually(() -> assertThat(openRpcs("temp", "temp-secret")).isEmpty());
    Clients clerk = clientsOf("clerk");
    clerk.producer("orders").send(message("orders", "paid").build());
    assertThatThrownBy(waiting::get).hasMessageContaining("user \"temp\"");
    assertThat(clerk.pushConsumer("billing", "orders").await("paid")).hasSize(1);
  }

  private void askAsRoot(int code, Map<String, String> fields, String quoted) throws Exception {
    String body = quoted.replace('\'', '"');
    Map<String, String> signed = new TreeMap<>(fields);
    signed.put("AccessKey", "root");
    byte[] signature = sign("root-secret", String.join("", signed.values()) + body);
    signed.put("Signature", Base64.getEncoder().encodeToString(signature));
    assertThat(sandbox.askBroker(code, signed, body).getCode()).isZero();
  }

  private static byte[] sign(String secret, String text) throws Exception {
    Mac mac = Mac.getInstance("HmacSHA1");
    mac.init(new SecretKeySpec(secret.getBytes(UTF_8), "HmacSHA1"));
    return mac.doFinal(text.getBytes(UTF_8));
  }

  private Clients clientsOf(String user) {
    return sandbox.clients(
        ClientConfiguration.newBuilder()
            .setEndpoints(sandbox.endpoint())
            .setCredentialProvider(new StaticSessionCredentialsProvider(user, user + "-secret"))
            .build());
  }

  /** Of all in Apache's descriptor, those that are served and not refused. */
  private Set<String> openRpcs(String user, String secret) throws Exception {
    ManagedChannel channel =
        NettyChannelBuilder.forTarget(sandbox.endpoint()).usePlaintext().build();
    Set<String> open = new TreeSet<>();
    for (var method : MessagingServiceGrpc.getServiceDescriptor().getMethods()) {
      Code code = call(channel, method, headers(user, secret));
      if (code != Code.UNAUTHORIZED && code != Code.NOT_IMPLEMENTED) {
        open.add(method.getBareMethodName());
      }
    }
    channel.shutdownNow();
    return open;
  }

  private static Metadata headers(String user, String secret) throws Exception {
    Metadata headers = new Metadata();
    headers.put(key("x-mq-client-id"), "walker");
    headers.put(key("x-mq-date-time"), TIME);
    if (user != null) {
      headers.put(
          key("authorization"),
          "MQv2-HMAC-SHA1 Credential=%s//Rocketmq, SignedHeaders=x-mq-date-time, Signature=%s"
              .formatted(user, HexFormat.of().formatHex(sign(secret, TIME))));
    }
    return headers;
  }

  private static Metadata.Key<String> key(String name) {
    return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
  }

  @SuppressWarnings("unchecked")
  private static <Q, A> Code call(
      ManagedChannel channel, MethodDescriptor<Q, A> method, Metadata headers) throws Exception {
    CompletableFuture<Code> code = new CompletableFuture<>();
    ClientCall<Q, A> call = channel.newCall(method, CallOptions.DEFAULT);
    call.start(
        new ClientCall.Listener<>() {
          @Override
          public void onMessage(A answer) {
            Message reply = (Message) answer;
            FieldDescriptor status = reply.getDescriptorForType().findFieldByName("status");
            code.complete(((Status) reply.getField(status)).getCode());
          }

          @Override
          public void onClose(org.apache.rocketmq.shaded.io.grpc.Status status, Metadata trailers) {
            boolean unknown = status.getCode().name().equals("UNIMPLEMENTED");
            code.complete(unknown ? Code.NOT_IMPLEMENTED : Code.INTERNAL_ERROR);
          }
        },
        headers);
    call.request(1);
    var empty = ((PrototypeMarshaller<Q>) method.getRequestMarshaller()).getMessagePrototype();
    call.sendMessage((Q) aboutOrders(((Message) empty).toBuilder()));
    if (method.getType().clientSendsOneMessage()) {
      call.halfClose();
    }
    return code.get(30, TimeUnit.SECONDS);
  }

  /** Names the topic and the group wherever the request has a place for one. */
  private static Message aboutOrders(Message.Builder request) {

    var nested = List.of("messages", "message_queue", "settings", "subscription", "subscriptions");
    for (FieldDescriptor field : request.getDescriptorForType().getFields()) {
      Object value;
      if (List.of("topic", "group").contains(field.getName())) {
        String name = field.getName().equals("topic") ? "orders" : "billing";
        value = Resource.newBuilder().setName(name).build();
      } else if (nested.contains(field.getName())) {
        value = aboutOrders(request.newBuilderForField(field));
      } else {
        continue;
      }
      request.setField(field, field.isRepeated() ? List.of(value) : value);
    }
    return request.build();
  }
}
