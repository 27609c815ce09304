package keel.junit;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Points the Spring context of a test class at the broker in that class's static field. */
final class SpringContexts implements ContextCustomizerFactory {
  private static final String STARTER_CLASS = "org.apache.rocketmq.spring.core.RocketMQTemplate";

  @Override
  public ContextCustomizer createContextCustomizer(
      Class<?> test, List<ContextConfigurationAttributes> attributes) {
    List<Field> fields = brokerFieldsOf(test);
    for (Field field : fields) {
      if (Modifier.isStatic(field.getModifiers())) {
        ReflectionUtils.makeAccessible(field);
        return new NameServerSetting(((KeelBroker) ReflectionUtils.getField(field, null)).share());
      }
    }
    // The starter would otherwise reach whichever broker its properties name, perhaps a real one.
    if (!fields.isEmpty() && ClassUtils.isPresent(STARTER_CLASS, test.getClassLoader())) {
      throw new IllegalStateException(
          "Spring's context outlives each test, so it cannot use the broker in "
              + fields.get(0)
              + ". Make that field static.");
    }
    return null;
  }

  /** A nested test class also has the fields of the classes around it. */
  private static List<Field> brokerFieldsOf(Class<?> test) {
    List<Field> fields = new ArrayList<>();
    for (Class<?> type = test; type != null; type = type.getEnclosingClass()) {
      ReflectionUtils.doWithFields(type, fields::add, field -> field.getType() == KeelBroker.class);
    }
    return fields;
  }

  /** Spring reuses a context only for test classes whose customizers are equal. */
  private static final class NameServerSetting implements ContextCustomizer {
    private final Map<String, Object> properties;

    NameServerSetting(String address) {
      properties = Collections.singletonMap(KeelBroker.NAME_SERVER_PROPERTY, address);
    }

    @Override
    public void customizeContext(
        ConfigurableApplicationContext context, MergedContextConfiguration configuration) {
      context
          .getEnvironment()
          .getPropertySources()
          .addFirst(new MapPropertySource("keel", properties));
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof NameServerSetting
          && properties.equals(((NameServerSetting) other).properties);
    }

    @Override
    public int hashCode() {
      return properties.hashCode();
    }
  }
}
