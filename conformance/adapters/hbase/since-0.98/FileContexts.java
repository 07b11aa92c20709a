import java.io.IOException;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.io.crypto.Cipher;
import org.apache.hadoop.hbase.io.crypto.Encryption;
import org.apache.hadoop.hbase.io.hfile.HFileContextBuilder;

/** The settings of a new file, as HBase has held them since 0.98. */
final class FileContexts {
  private FileContexts() {}

  static HFileContextBuilder of(WriteRequest request) throws IOException {
    HFileContextBuilder context = new HFileContextBuilder()
        .withDataBlockEncoding(request.encoding)
        .withCompression(Compression.Algorithm.valueOf(request.compression))
        .withChecksumType(request.checksum)
        .withBytesPerCheckSum(request.bytesPerChecksum)
        .withBlockSize(request.blockSize)
        .withIncludesTags(!request.tags.equals("false"))
        .withCompressTags(request.tags.equals("compressed"))
        .withIncludesMvcc(request.sequenceIds);
    if (request.createTime != 0) {
      Reflect.call(context, "withCreateTime", request.createTime);
    }
    if (request.encrypted) {
      Cipher aes = Encryption.getCipher(LocalFiles.CONF, "AES");
      context.withEncryptionContext(Encryption.newContext(LocalFiles.CONF).setCipher(aes).setKey(aes.getRandomKey()));
    }
    return context;
  }
}
