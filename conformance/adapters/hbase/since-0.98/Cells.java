import java.io.IOException;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.util.Bytes;

/** Converts between HBase's cells and the protocol's. */
final class Cells {
  private Cells() {}

  @SuppressWarnings("deprecation") // Type codes, tags and sequence ids are internal to HBase.
  static CellLine line(Cell cell, long sequenceId) {
    // 0.98 gives the length of the tags as a signed short.
    int tagsLength = cell.getTagsLength() & 0xffff;
    byte[] tags = tagsLength == 0 ? new byte[0] : Bytes.copy(cell.getTagsArray(), cell.getTagsOffset(), tagsLength);
    return new CellLine(CellUtil.cloneRow(cell), CellUtil.cloneFamily(cell), CellUtil.cloneQualifier(cell),
        cell.getTimestamp(), cell.getTypeByte(), CellUtil.cloneValue(cell), tags, sequenceId);
  }

  static KeyValue keyValue(CellLine cell) throws IOException {
    KeyValue keyValue = new KeyValue(cell.row, cell.family, cell.qualifier, cell.timestamp,
        KeyValue.Type.codeToType(cell.type), cell.value, cell.tags);
    Reflect.call(keyValue, "setSequenceId setMvccVersion", cell.sequenceId);
    return keyValue;
  }
}
