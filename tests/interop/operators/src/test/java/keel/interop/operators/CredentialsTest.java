package keel.interop.operators;

import static keel.interop.operators.Application.message;
import static keel.interop.operators.Server.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.SerializeType;
import org.junit.jupiter.api.Test;

class CredentialsTest {
  @Test
  @SuppressWarnings("deprecation") // The look-ups, which sign a field differently in each release.
  void apachesSignaturesAndTlsAreUnderstood() throws Exception {
    String file =
        Server.configure(
            "guarded",
            """
            listen = "127.0.0.1:0"
            [topics.orders]
            [topics.salaries]
            [users.clerk]
            secret = "clerk-secret"
            publish = ["orders"]
            subscribe = ["orders"]
            groups = ["billing"]
            """);
    Server keel = new Server(Server.KEEL, "serve", "-c", file);
    var clerk = new AclClientRPCHook(new SessionCredentials("clerk", "clerk-secret"));
    DefaultMQProducer producer = new DefaultMQProducer("shop", clerk);
    Application.connect(producer, keel);
    producer.setUseTLS(true);
    producer.setSendMsgTimeout(20_000);
    producer.start();
    Application billing = new Application(keel, "billing", "orders", clerk);
    try {
      String id = producer.send(message("orders", "één")).getMsgId();
      producer.send(List.of(message("orders", "two"), message("orders", "three")));
      eventually(() -> assertThat(billing.received).containsOnly("één", "two", "three"));
      assertThat(producer.viewMessage("orders", id).getKeys()).isEqualTo("key-één");
      assertThat(sendWithBinaryHeader(keel, clerk).getCode()).isZero();
      assertThatThrownBy(() -> producer.send(message("salaries", "raise")))
          .hasStackTraceContaining("may not send to topic \"salaries\"");
    } finally {
      billing.consumer.shutdown();
      producer.shutdown();
      keel.stop();
    }
  }

  /** Java writes the fields of such a header twice once it has signed them. */
  private static RemotingCommand sendWithBinaryHeader(Server keel, RPCHook signer)
      throws Exception {
    RemotingCommand request = Wire.send("orders");
    request.setSerializeTypeCurrentRPC(SerializeType.ROCKETMQ);
    try (Wire wire = new Wire(keel)) {
      signer.doBeforeRequest("127.0.0.1", request);
      return wire.ask(request);
    }
  }
}
