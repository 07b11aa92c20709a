<!-- The agent and the command line of JaCoCo, for hbase-coverage.sh. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hfile</groupId>
  <artifactId>jacoco</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.jacoco</groupId>
      <artifactId>org.jacoco.agent</artifactId>
      <version>0.8.12</version>
      <classifier>runtime</classifier>
    </dependency>
    <dependency>
      <groupId>org.jacoco</groupId>
      <artifactId>org.jacoco.cli</artifactId>
      <version>0.8.12</version>
      <classifier>nodeps</classifier>
    </dependency>
  </dependencies>
</project>
