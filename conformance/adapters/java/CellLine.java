import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** One CELL of the file that a `write` request names. */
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

  private CellLine(String line) {
    String[] fields = line.split("\t", -1);
    row = Hex.decode(fields[0]);
    family = Hex.decode(fields[1]);
    qualifier = Hex.decode(fields[2]);
    timestamp = Long.parseLong(fields[3]);
    type = (byte) Integer.parseInt(fields[4]);
    value = Hex.decode(fields[5]);
    tags = Hex.decode(fields[6]);
    sequenceId = Long.parseLong(fields[7]);
  }

  static void readAll(String path, Sink sink) throws IOException {
    try (BufferedReader in = Files.newBufferedReader(Paths.get(path))) {
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        sink.accept(new CellLine(line));
      }
    }
  }
}
