import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.fs.HFileSystem;

/** The one configuration and file system of this JVM. Making either costs more than most requests do. */
final class LocalFiles {
  static final Configuration CONF = configuration();
  /** HBase verifies block checksums only through this class. */
  static final HFileSystem FS = fileSystem();

  /** Local files with no `.crc` side files, and no `chmod` process for each new one. */
  public static final class Plain extends RawLocalFileSystem {
    @Override
    public void setPermission(Path path, FsPermission permission) {}
  }

  private LocalFiles() {}

  static Path path(String name) {
    return new Path("file", null, new File(name).getAbsolutePath());
  }

  private static Configuration configuration() {
    Configuration conf = HBaseConfiguration.create();
    conf.set("fs.file.impl", Plain.class.getName());
    conf.setBoolean("fs.file.impl.disable.cache", true);
    conf.setFloat("hfile.block.cache.size", 0);
    conf.set("hbase.crypto.keyprovider", "MasterKey");
    conf.set("hbase.crypto.master.key.name", "hbase");
    return conf;
  }

  private static HFileSystem fileSystem() {
    try {
      return new HFileSystem(CONF, true);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
