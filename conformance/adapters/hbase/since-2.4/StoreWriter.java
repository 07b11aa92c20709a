import java.io.Closeable;
import java.io.IOException;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.io.hfile.HFileContextBuilder;
import org.apache.hadoop.hbase.regionserver.BloomType;
import org.apache.hadoop.hbase.regionserver.StoreFileWriter;

/** The store file writer of HBase 2. */
final class StoreWriter implements Closeable {
  final StoreFileWriter file;

  StoreWriter(WriteRequest request) throws IOException {
    HFileContextBuilder context = FileContexts.of(request);
    // The table's name picks the comparator that a store of this release would use.
    context.withTableName((request.metaOrder ? TableName.META_TABLE_NAME : TableName.valueOf("table")).getName());
    file = new StoreFileWriter.Builder(LocalFiles.CONF, LocalFiles.FS)
        .withFilePath(request.path)
        .withBloomType(Release.requireConstant(BloomType.class, request.bloom))
        .withFileContext(context.build())
        .build();
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
