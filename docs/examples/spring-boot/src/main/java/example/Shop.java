package example;

import org.springframework.boot.CommandLineRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** Sends each of its arguments as an order, and consumes orders until Ctrl-C. */
@SpringBootApplication
public class Shop {
  @Bean
  CommandLineRunner sendArguments(OrderProducer producer) {
    return orders -> {
      for (String order : orders) {
        System.out.println("sent " + order + " as " + producer.send(order));
      }
    };
  }

  public static void main(String[] arguments) {
    SpringApplication.run(Shop.class, arguments);
  }
}
