<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars that hbase.sh runs: one profile per release. Nothing is built from this file. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hfile</groupId>
  <artifactId>real-hbase</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <!-- Compression libraries for the codec classes in conformance/adapters/hbase. -->
  <dependencies>
    <dependency><groupId>io.airlift</groupId><artifactId>aircompressor</artifactId><version>0.27</version></dependency>
    <dependency><groupId>org.tukaani</groupId><artifactId>xz</artifactId><version>1.9</version></dependency>
    <dependency><groupId>com.aayushatharva.brotli4j</groupId><artifactId>brotli4j</artifactId><version>1.16.0</version></dependency>
    <dependency><groupId>org.lz4</groupId><artifactId>lz4-java</artifactId><version>1.8.0</version></dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>2.6.4</id>
      <dependencies>
        <dependency><groupId>org.apache.hbase</groupId><artifactId>hbase-server</artifactId><version>2.6.4-hadoop3</version></dependency>
        <dependency><groupId>org.apache.hbase</groupId><artifactId>hbase-compression-snappy</artifactId><version>2.6.4-hadoop3</version></dependency>
        <dependency><groupId>org.apache.hbase</groupId><artifactId>hbase-compression-zstd</artifactId><version>2.6.4-hadoop3</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>2.5.11</id>
      <dependencies>
        <dependency><groupId>org.apache.hbase</groupId><artifactId>hbase-server</artifactId><version>2.5.11-hadoop3</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>2.4.18</id>
      <dependencies>
        <dependency><groupId>org.apache.hbase</groupId><artifactId>hbase-server</artifactId><version>2.4.18</version></dependency>
      </dependencies>
    </profile>
    <profile>
      <id>1.7.2</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.hbase</groupId><artifactId>hbase-server</artifactId><version>1.7.2</version>
          <exclusions><exclusion><groupId>jdk.tools</groupId><artifactId>jdk.tools</artifactId></exclusion></exclusions>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>0.98.24</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.hbase</groupId><artifactId>hbase-server</artifactId><version>0.98.24-hadoop2</version>
          <exclusions><exclusion><groupId>jdk.tools</groupId><artifactId>jdk.tools</artifactId></exclusion></exclusions>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>0.94.27</id>
      <dependencies>
        <dependency><groupId>org.apache.hbase</groupId><artifactId>hbase</artifactId><version>0.94.27</version></dependency>
        <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-core</artifactId><version>1.0.4</version></dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
