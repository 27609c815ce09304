<?xml version="1.0" encoding="UTF-8"?>
<!-- Builds nothing: it names the jars from which `serve` runs Apache's broker and name server. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>keel</groupId>
  <artifactId>apache-rocketmq</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <rocketmq.version>5.5.0</rocketmq.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-broker</artifactId>
      <version>${rocketmq.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-namesrv</artifactId>
      <version>${rocketmq.version}</version>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <!-- The last 4.9 whose servers are on Maven Central. -->
      <id>4.9</id>
      <properties>
        <rocketmq.version>4.9.7</rocketmq.version>
      </properties>
    </profile>
    <!-- Apart, so that only those who run `serve` with the proxy download it. -->
    <profile>
      <id>proxy</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.rocketmq</groupId>
          <artifactId>rocketmq-proxy</artifactId>
          <version>${rocketmq.version}</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
      </plugin>
    </plugins>
  </build>
</project>
