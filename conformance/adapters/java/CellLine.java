import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** A CELL of the protocol: in a reply, or in the file that a `write` request names. */
final class CellLine {
  interface Sink {
    void accept(CellLine cell) throws IOException;
  }

  final byte[] row;
  final byte[] family;
  final byte[] qualifier;
  final long timestamp;
  final byte type;
  final byte[] value;
  final byte[] tags;
  final long sequenceId;

  CellLine(byte[] row, byte[] family, byte[] qualifier, long timestamp, byte type, byte[] value, byte[] tags,
      long sequenceId) {
    this.row = row;
    this.family = family;
    this.qualifier = qualifier;
    this.timestamp = timestamp;
    this.type = type;
    this.value = value;
    this.tags = tags;
    this.sequenceId = sequenceId;
  }

  static CellLine parse(String line) {
    String[] fields = line.split("\t", -1);
    return new CellLine(Hex.decode(fields[0]), Hex.decode(fields[1]), Hex.decode(fields[2]), Long.parseLong(fields[3]),
        (byte) Integer.parseInt(fields[4]), Hex.decode(fields[5]), Hex.decode(fields[6]), Long.parseLong(fields[7]));
  }

  void send(Protocol reply) throws IOException {
    reply.line("cell").hex(row).hex(family).hex(qualifier).number(timestamp).number(type & 0xff).hex(value).hex(tags)
        .number(sequenceId).end();
  }

  static void readAll(String path, Sink sink) throws IOException {
    try (BufferedReader in = Files.newBufferedReader(Paths.get(path))) {
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        sink.accept(parse(line));
      }
    }
  }
}
