import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import org.apache.hadoop.hbase.io.compress.ByteBuffDecompressor;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.io.compress.DictionaryCache;
import org.apache.hadoop.hbase.io.compress.zstd.ZstdCodec;
import org.apache.hadoop.hbase.nio.ByteBuff;
import org.apache.hadoop.io.compress.CompressionInputStream;
import org.apache.hadoop.io.compress.CompressionOutputStream;
import org.apache.hadoop.io.compress.Compressor;
import org.apache.hadoop.io.compress.Decompressor;

/**
 * ZSTD has two layouts under one id. Framed payloads go to HBase's own codec. Bare ones belong to Hadoop's native
 * codec, for which zstd-jni's streams stand in.
 */
public final class EitherZstdCodec extends ZstdCodec {
  private static final int FRAME_MAGIC = 0x28b52ffd;

  static boolean writeBare;

  @Override
  public CompressionOutputStream createOutputStream(OutputStream out, Compressor compressor) throws IOException {
    return writeBare ? new BareOutput(out) : super.createOutputStream(out, compressor);
  }

  @Override
  public CompressionInputStream createInputStream(InputStream in, Decompressor decompressor) throws IOException {
    byte[] payload = in.readAllBytes();
    InputStream again = new ByteArrayInputStream(payload);
    if (payload.length < 4 || ByteBuffer.wrap(payload).getInt() != FRAME_MAGIC) {
      return super.createInputStream(again, decompressor);
    }
    ZstdInputStreamNoFinalizer zstd = new ZstdInputStreamNoFinalizer(again);
    return new BareInput(dictionary() == null ? zstd : zstd.setDict(dictionary()));
  }

  @Override
  public ByteBuffDecompressor createByteBuffDecompressor() {
    return new FramedOnly(super.createByteBuffDecompressor());
  }

  @Override
  public Class<? extends ByteBuffDecompressor> getByteBuffDecompressorType() {
    return FramedOnly.class;
  }

  private static byte[] dictionary() {
    return DictionaryCache.getDictionary(LocalFiles.CONF, Codecs.dictionary());
  }

  /** HBase's path without streams. A payload that this declines goes to {@link #createInputStream}. */
  private static final class FramedOnly implements ByteBuffDecompressor {
    private final ByteBuffDecompressor framed;

    FramedOnly(ByteBuffDecompressor framed) {
      this.framed = framed;
    }

    @Override
    public boolean canDecompress(ByteBuff out, ByteBuff in) {
      return (in.remaining() < 4 || in.getIntAfterPosition(0) != FRAME_MAGIC) && framed.canDecompress(out, in);
    }

    @Override
    public int decompress(ByteBuff out, ByteBuff in, int size) throws IOException {
      return framed.decompress(out, in, size);
    }

    @Override public void reinit(Compression.HFileDecompressionContext context) { framed.reinit(context); }
    @Override public void close() throws IOException { framed.close(); }
  }

  private static final class BareInput extends CompressionInputStream {
    BareInput(InputStream zstd) throws IOException {
      super(zstd);
    }

    @Override public int read() throws IOException { return in.read(); }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      return in.read(bytes, offset, length);
    }

    @Override public void resetState() {}
  }

  private static final class BareOutput extends CompressionOutputStream {
    private final ByteArrayOutputStream payload = new ByteArrayOutputStream();

    BareOutput(OutputStream out) {
      super(out);
    }

    @Override
    public void finish() throws IOException {
      ByteArrayOutputStream frame = new ByteArrayOutputStream();
      try (ZstdOutputStreamNoFinalizer zstd = new ZstdOutputStreamNoFinalizer(frame)) {
        if (dictionary() != null) {
          zstd.setDict(dictionary());
        }
        payload.writeTo(zstd);
      }
      frame.writeTo(out);
    }

    @Override public void write(int b) { payload.write(b); }
    @Override public void write(byte[] bytes, int offset, int length) { payload.write(bytes, offset, length); }
    @Override public void resetState() { payload.reset(); }
  }
}
