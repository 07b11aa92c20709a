# What hbase.sh needs: Maven, JDK 17, and JDK 8 for the old releases. hbase-docker.sh mounts the rest.
FROM eclipse-temurin:8-jdk-noble AS java8

FROM maven:3.9-eclipse-temurin-17
COPY --from=java8 /opt/java/openjdk /opt/java8
ENV JAVA8_HOME=/opt/java8
ENTRYPOINT []
