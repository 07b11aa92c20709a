import java.nio.charset.StandardCharsets;

/** The protocol's lower-case hex. Java 8, which old HBase releases need, has no HexFormat. */
final class Hex {
  private static final byte[] DIGITS = "0123456789abcdef".getBytes(StandardCharsets.US_ASCII);

  private Hex() {}

  static void encode(byte[] bytes, int offset, int count, byte[] out, int at) {
    for (int i = 0; i < count; i++) {
      out[at + 2 * i] = DIGITS[bytes[offset + i] >> 4 & 15];
      out[at + 2 * i + 1] = DIGITS[bytes[offset + i] & 15];
    }
  }

  static byte[] decode(String text) {
    if (text.length() % 2 != 0) {
      throw new IllegalArgumentException("odd number of hex digits");
    }
    byte[] bytes = new byte[text.length() / 2];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) (digit(text.charAt(2 * i)) << 4 | digit(text.charAt(2 * i + 1)));
    }
    return bytes;
  }

  private static int digit(char c) {
    int digit = Character.digit(c, 16);
    if (digit < 0) {
      throw new IllegalArgumentException("not a hex digit: " + c);
    }
    return digit;
  }
}
