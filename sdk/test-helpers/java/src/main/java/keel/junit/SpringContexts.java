package keel.junit;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.util.ReflectionUtils;

/** Points the Spring context of a test class at the broker in that class's static field. */
final class SpringContexts implements ContextCustomizerFactory {
  @Override
  public ContextCustomizer createContextCustomizer(
      Class<?> test, List<ContextConfigurationAttributes> attributes) {
    // A nested test class uses the field of the class around it.
    for (Class<?> outer = test; outer != null; outer = outer.getEnclosingClass()) {
      for (Class<?> type = outer; type != null; type = type.getSuperclass()) {
        for (Field field : type.getDeclaredFields()) {
          if (field.getType() == KeelBroker.class && Modifier.isStatic(field.getModifiers())) {
            ReflectionUtils.makeAccessible(field);
            KeelBroker broker = (KeelBroker) ReflectionUtils.getField(field, null);
            return new NameServerSetting(broker.share());
          }
        }
      }
    }
    return null;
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
