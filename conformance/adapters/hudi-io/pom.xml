<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars that scripts/hudi.sh runs. Nothing is built from this file. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hfile</groupId>
  <artifactId>hudi-io-adapter</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency><groupId>org.apache.hudi</groupId><artifactId>hudi-io</artifactId><version>1.0.2</version></dependency>
  </dependencies>
</project>
