import org.apache.hadoop.hbase.KeyValue;

/** The cells of 0.94, which have no tags. */
final class Cells {
  private Cells() {}

  static KeyValue keyValue(CellLine cell) {
    KeyValue keyValue = new KeyValue(cell.row, cell.family, cell.qualifier, cell.timestamp,
        KeyValue.Type.codeToType(cell.type), cell.value);
    keyValue.setMemstoreTS(cell.sequenceId);
    return keyValue;
  }
}
