package keel.interop.grpc;

import static org.assertj.core.api.Assertions.assertThat;

import apache.rocketmq.v2.MQDomain;
import apache.rocketmq.v2.MQService;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import keel.interop.grpc.fixture.Broker;
import org.apache.rocketmq.shaded.com.google.protobuf.DescriptorProtos.DescriptorProto;
import org.apache.rocketmq.shaded.com.google.protobuf.DescriptorProtos.EnumDescriptorProto;
import org.apache.rocketmq.shaded.com.google.protobuf.DescriptorProtos.EnumValueDescriptorProto;
import org.apache.rocketmq.shaded.com.google.protobuf.DescriptorProtos.FieldDescriptorProto;
import org.apache.rocketmq.shaded.com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import org.apache.rocketmq.shaded.com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import org.apache.rocketmq.shaded.com.google.protobuf.DescriptorProtos.MethodDescriptorProto;
import org.apache.rocketmq.shaded.com.google.protobuf.DescriptorProtos.ServiceDescriptorProto;
import org.junit.jupiter.api.Test;

/** Keel declares the protocol itself, so all that it declares must be in Apache's schema too. */
class DescriptorTest {
  @Test
  void keelsDeclarationsAreASubsetOfApaches() throws Exception {
    Path file = Broker.PROGRAM.resolveSibling("../share/keel/messaging.desc");
    Set<String> keels =
        declarations(FileDescriptorSet.parseFrom(Files.readAllBytes(file)).getFileList());
    Set<String> apaches =
        declarations(
            List.of(MQDomain.getDescriptor().toProto(), MQService.getDescriptor().toProto()));

    assertThat(keels)
        .anyMatch(line -> line.startsWith("rpc apache.rocketmq.v2.MessagingService.SendMessage"));
    assertThat(keels)
        .filteredOn(line -> !apaches.contains(line))
        .as("declared by Keel alone")
        .isEmpty();
  }

  /** One line for each message, field, enum value and RPC, with all that makes it compatible. */
  private static Set<String> declarations(List<FileDescriptorProto> files) {
    Set<String> lines = new TreeSet<>();
    for (FileDescriptorProto file : files) {
      String scope = file.getPackage();
      if (scope.equals("google.protobuf")) {
        continue;
      }
      lines.add("package %s in %s".formatted(scope, file.getSyntax()));
      file.getMessageTypeList().forEach(type -> addMessage(lines, scope, type));
      file.getEnumTypeList().forEach(type -> addEnum(lines, scope, type));
      file.getServiceList().forEach(service -> addService(lines, scope, service));
    }
    return lines;
  }

  private static void addMessage(Set<String> lines, String scope, DescriptorProto type) {
    String name = scope + "." + type.getName();
    lines.add((type.getOptions().getMapEntry() ? "map entry " : "message ") + name);
    for (FieldDescriptorProto field : type.getFieldList()) {
      lines.add(
          "field %s.%s = %d: %s %s%s, %s"
              .formatted(
                  name,
                  field.getName(),
                  field.getNumber(),
                  field.getLabel(),
                  field.getType(),
                  field.getTypeName(),
                  presence(type, field)));
    }
    type.getNestedTypeList().forEach(nested -> addMessage(lines, name, nested));
    type.getEnumTypeList().forEach(nested -> addEnum(lines, name, nested));
  }

  private static String presence(DescriptorProto type, FieldDescriptorProto field) {
    if (field.getProto3Optional()) {
      return "optional";
    }
    return field.hasOneofIndex()
        ? "oneof " + type.getOneofDecl(field.getOneofIndex()).getName()
        : "plain";
  }

  private static void addEnum(Set<String> lines, String scope, EnumDescriptorProto type) {
    for (EnumValueDescriptorProto value : type.getValueList()) {
      lines.add(
          "enum %s.%s.%s = %d"
              .formatted(scope, type.getName(), value.getName(), value.getNumber()));
    }
  }

  private static void addService(Set<String> lines, String scope, ServiceDescriptorProto service) {
    for (MethodDescriptorProto method : service.getMethodList()) {
      lines.add(
          "rpc %s.%s.%s(%s%s) returns (%s%s)"
              .formatted(
                  scope,
                  service.getName(),
                  method.getName(),
                  method.getClientStreaming() ? "stream " : "",
                  method.getInputType(),
                  method.getServerStreaming() ? "stream " : "",
                  method.getOutputType()));
    }
  }
}
