import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.hbase.io.hfile.FixedFileTrailer;

/** What each release has. HBase calls a file corrupt when it only lacks a feature; this tells the two apart. */
enum Release {
  V0_94("0.94.27", "2.0 2.1", "2.2 2.3 3.0 3.3", "NONE GZ"),
  V0_98("0.98.24", "2.3 3.0", "", "NONE GZ"),
  V1_7("1.7.2", "2.3 3.0", "", "NONE GZ"),
  V2_4("2.4.18", "3.3", "2.0 2.1 2.2", "NONE GZ"),
  V2_5("2.5.11", "3.3", "2.0 2.1 2.2", "NONE GZ SNAPPY LZ4"),
  V2_6("2.6.4", "3.3", "2.0 2.1 2.2", "NONE GZ SNAPPY LZ4 ZSTD BZIP2 LZO LZMA BROTLI");

  static final Release RUNNING = Arrays.stream(values())
      .filter(release -> release.number.equals(System.getProperty("hfile.release"))).findAny().get();

  /** How a release complains of an enum constant or a class that files name, and that it does not have. */
  private static final Pattern KNOWN_ELSEWHERE = Pattern.compile(String.join("|",
      "No enum const.*\\.(PREFIX_TREE|ROW_INDEX_V1|ROWPREFIX_FIXED_LENGTH)",
      "org\\.apache\\.hadoop\\.hbase\\.KeyValue\\$(KV|Meta|RootKey|RawBytes)Comparator",
      "org\\.apache\\.hadoop\\.hbase\\.(Meta|InnerStore)?CellComparator(Impl)?(\\$MetaCellComparator)?",
      "Bad constructor for CRC32C"));

  final String number;
  private final List<String> versionsWritten;
  private final List<String> versionsRefused;
  /** Those that run without Hadoop's native libraries. */
  private final List<String> codecs;

  Release(String number, String versionsWritten, String versionsRefused, String codecs) {
    this.number = number;
    this.versionsWritten = Arrays.asList(versionsWritten.split(" "));
    this.versionsRefused = Arrays.asList(versionsRefused.split(" "));
    this.codecs = Arrays.asList(codecs.split(" "));
  }

  static boolean isAtLeast(Release first) {
    return RUNNING.compareTo(first) >= 0;
  }

  static void require(boolean present, String feature) {
    if (!present) {
      throw new Protocol.Unsupported(feature + " in HBase " + RUNNING.number);
    }
  }

  static <E extends Enum<E>> E requireConstant(Class<E> type, String name) {
    require(Arrays.stream(type.getEnumConstants()).anyMatch(constant -> constant.name().equals(name)), name);
    return Enum.valueOf(type, name);
  }

  static void requireWriter(String version) {
    require(RUNNING.versionsWritten.contains(version), "writing version " + version);
  }

  static void requireCodec(String name) {
    require(RUNNING.codecs.contains(name), "codec " + name);
  }

  /** Unsupported if the file's trailer names a version, a key hash or a codec that this release lacks. */
  static void requireReader(String path) throws IOException {
    String trailer = trailer(path);
    if (trailer == null) {
      return;
    }
    String version = (int) trailer.charAt(trailer.length() - 1) + "." + (int) trailer.charAt(trailer.length() - 4);
    require(!RUNNING.versionsRefused.contains(version), "reading version " + version);
    require(isAtLeast(V2_4) || !trailer.contains("SHA-"), "a key hash other than MD5");
    if (RUNNING != V2_6) {
      requireCodec(codec(path));
    }
  }

  /** Unsupported if HBase failed for want of a name that another release knows. */
  static void requireNames(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      String message = String.valueOf(cause.getMessage());
      require(!KNOWN_ELSEWHERE.matcher(message).matches(), message.substring(message.lastIndexOf('.') + 1));
    }
  }

  /** A character to a byte. Null unless the magic stands where the major version says. */
  private static String trailer(String path) throws IOException {
    try (RandomAccessFile file = new RandomAccessFile(path, "r")) {
      byte[] bytes = new byte[(int) Math.min(file.length(), 4096)];
      file.seek(file.length() - bytes.length);
      file.readFully(bytes);
      String tail = new String(bytes, StandardCharsets.ISO_8859_1);
      int start = tail.length() - (tail.endsWith("\0\0\2") ? 212 : tail.endsWith("\0\0\3") ? 4096 : 0);
      return tail.startsWith("TRABLK\"$", start) ? tail.substring(start) : null;
    }
  }

  private static String codec(String path) {
    try (FSDataInputStream in = LocalFiles.FS.open(LocalFiles.path(path))) {
      return FixedFileTrailer.readFromStream(in, new File(path).length()).getCompressionCodec().name();
    } catch (ArrayIndexOutOfBoundsException pastTheLastCodec) {
      return "of a later id";
    } catch (IOException | RuntimeException leftForTheRealOpen) {
      return "NONE";
    }
  }
}
