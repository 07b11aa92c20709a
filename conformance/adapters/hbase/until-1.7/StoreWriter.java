import java.io.Closeable;
import java.io.IOException;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.regionserver.StoreFile;

/** The store file writer before HBase 2. */
final class StoreWriter implements Closeable {
  final StoreFile.Writer file;

  @SuppressWarnings("deprecation") // 1.7 deprecates the comparators that its own stores use.
  StoreWriter(WriteRequest request) throws IOException {
    file = StoreFiles.builder(request)
        .withFilePath(request.path)
        .withComparator(request.metaOrder ? KeyValue.META_COMPARATOR : KeyValue.COMPARATOR)
        .build();
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
