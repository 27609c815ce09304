package keel.interop.operators;

import java.lang.reflect.Field;
import java.util.Map;
import org.apache.rocketmq.remoting.CommandCustomHeader;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.netty.NettyClientConfig;
import org.apache.rocketmq.remoting.netty.NettyRemotingClient;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;

/** Sends single requests to a broker, through Apache's own codec. */
final class Wire implements AutoCloseable {
  private final NettyRemotingClient client = new NettyRemotingClient(new NettyClientConfig());
  private final String address;

  Wire(Server server) {
    address = server.address("remoting");
    client.start();
  }

  /** A send with the header class that Apache's producer uses, which 5.0 has moved. */
  static RemotingCommand send(String topic) throws ReflectiveOperationException {
    String name =
        "org.apache.rocketmq.%s.protocol.header.SendMessageRequestHeaderV2"
            .formatted(Server.RELEASE.equals("5") ? "remoting" : "common");
    Object header = Class.forName(name).getConstructor().newInstance();
    Map<String, Object> values =
        Map.of("a", "shop", "b", topic, "c", "TBW102", "d", 1, "e", 0, "f", 0, "g", 1L, "h", 0);
    for (Map.Entry<String, Object> value : values.entrySet()) {
      Field field = header.getClass().getDeclaredField(value.getKey());
      field.setAccessible(true);
      field.set(header, value.getValue());
    }
    RemotingCommand request =
        RemotingCommand.createRequestCommand(310, (CommandCustomHeader) header);
    request.setBody(new byte[] {1});
    return request;
  }

  RemotingCommand ask(RemotingCommand request) throws InterruptedException, RemotingException {
    return client.invokeSync(address, request, 20_000);
  }

  @Override
  public void close() {
    client.shutdown();
  }
}
