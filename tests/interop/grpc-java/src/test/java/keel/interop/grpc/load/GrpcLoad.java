package keel.interop.grpc.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Map;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.consumer.ConsumeResult;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.producer.Producer;

/** Apache's Java gRPC client, with its default settings, as a {@link Load}. */
public final class GrpcLoad {
  private GrpcLoad() {}

  public static void main(String[] arguments) throws Exception {
    Load load = new Load(arguments);
    ClientServiceProvider provider = ClientServiceProvider.loadService();
    ClientConfiguration settings =
        ClientConfiguration.newBuilder().setEndpoints(load.addresses).build();
    provider
        .newPushConsumerBuilder()
        .setClientConfiguration(settings)
        .setConsumerGroup(load.name)
        .setSubscriptionExpressions(Map.of(load.topic, FilterExpression.SUB_ALL))
        .setMessageListener(
            message -> {
              load.receive(UTF_8.decode(message.getBody()).toString());
              return ConsumeResult.SUCCESS;
            })
        .build();

    Producer producer =
        provider
            .newProducerBuilder()
            .setClientConfiguration(settings)
            .setTopics(load.topic)
            .build();
    load.run(
        body ->
            producer.send(provider.newMessageBuilder().setTopic(load.topic).setBody(body).build()));
  }
}
