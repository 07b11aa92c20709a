import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.KeepDeletedCells;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.LocalHBaseCluster;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.regionserver.BloomType;
import org.apache.hadoop.hbase.tool.BulkLoadHFiles;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.zookeeper.MiniZooKeeperCluster;

/**
 * HBase's standalone mode on loopback, with its data under the given folder, and a client that takes requests in the
 * style of the adapter protocol. Each request starts with a table, whose one family is `cf`.
 */
public final class StandaloneServer {
  private interface TableVerb {
    void answer(TableName table, List<String> arguments, Protocol reply) throws Exception;
  }

  private final Connection connection;
  private final Admin admin;

  private StandaloneServer(Configuration conf) throws IOException {
    connection = ConnectionFactory.createConnection(conf);
    admin = connection.getAdmin();
  }

  public static void main(String[] arguments) {
    int status = 1;
    try {
      new StandaloneServer(start(new File(arguments[0]).getAbsoluteFile())).serve();
      status = 0;
    } catch (Exception e) {
      e.printStackTrace();
    } finally {
      // An orderly shutdown is slow, and would flush and archive files that the caller is about to copy.
      Runtime.getRuntime().halt(status);
    }
  }

  private static Configuration start(File folder) throws IOException, InterruptedException {
    Configuration conf = HBaseConfiguration.create();
    conf.set("hbase.rootdir", new File(folder, "root").toURI().toString());
    conf.set("hbase.tmp.dir", new File(folder, "tmp").getPath());
    conf.set("hbase.fs.tmp.dir", new File(folder, "staging").getPath());
    for (String key : List.of("zookeeper.quorum", "master.ipc.address", "regionserver.ipc.address")) {
      conf.set("hbase." + key, "127.0.0.1");
    }
    for (String key : List.of("master.hostname", "unsafe.regionserver.hostname")) {
      conf.set("hbase." + key, "localhost");
    }
    for (String role : List.of("master", "regionserver")) {
      conf.setInt("hbase." + role + ".port", 0);
      conf.setInt("hbase." + role + ".info.port", -1);
    }
    conf.setBoolean("hbase.unsafe.stream.capability.enforce", false);
    conf.setInt("hbase.master.wait.on.regionservers.mintostart", 1);
    conf.setBoolean("hbase.regionserver.compaction.enabled", false);
    int zookeeperPort = new MiniZooKeeperCluster(conf).startup(new File(folder, "zookeeper"));
    conf.setInt("hbase.zookeeper.property.clientPort", zookeeperPort);
    new LocalHBaseCluster(conf).startup();
    return conf;
  }

  private void serve() throws IOException {
    new Protocol()
        .verb("create", onTable(this::create))
        .verb("mutate", onTable(this::mutate))
        .verb("flush", onTable((table, arguments, reply) -> admin.flush(table)))
        .verb("compact", onTable((table, arguments, reply) -> compact(table)))
        .verb("split", onTable((table, arguments, reply) -> split(table, Hex.decode(arguments.get(0)))))
        .verb("load", onTable((table, arguments, reply) ->
            BulkLoadHFiles.create(connection.getConfiguration()).bulkLoad(table, LocalFiles.path(arguments.get(0)))))
        .verb("scan", onTable((table, arguments, reply) -> scan(table, reply)))
        .serve();
  }

  private static Protocol.Verb onTable(TableVerb verb) {
    return (arguments, reply) ->
        verb.answer(TableName.valueOf(arguments.get(0)), arguments.subList(1, arguments.size()), reply);
  }

  private void create(TableName table, List<String> arguments, Protocol reply) throws IOException {
    Options options = new Options(arguments);
    ColumnFamilyDescriptorBuilder family = ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes("cf"))
        .setMaxVersions(options.takeInt("versions", 1))
        .setKeepDeletedCells(KeepDeletedCells.valueOf(options.take("keep_deleted_cells", "FALSE")))
        .setBlocksize(options.takeInt("block_size", 65536))
        .setDataBlockEncoding(DataBlockEncoding.valueOf(options.take("encoding", "NONE")))
        .setCompressionType(Compression.Algorithm.valueOf(options.take("compression", "NONE")))
        .setBloomFilterType(BloomType.valueOf(options.take("bloom", "NONE")));
    options.finish();
    admin.createTable(TableDescriptorBuilder.newBuilder(table).setColumnFamily(family.build()).build());
  }

  /** Sends each cell of a file as a put or a delete. With `ttl=MILLISECONDS` the server tags the puts. */
  private void mutate(TableName name, List<String> arguments, Protocol reply) throws IOException {
    long ttl = new Options(arguments.subList(1, arguments.size())).takeLong("ttl", 0);
    try (Table table = connection.getTable(name)) {
      CellLine.readAll(arguments.get(0), line -> {
        KeyValue cell = Cells.keyValue(line);
        if (cell.getType() == Cell.Type.Put) {
          Put put = new Put(line.row).add(cell);
          table.put(ttl == 0 ? put : put.setTTL(ttl));
        } else {
          table.delete(new Delete(line.row).add(cell));
        }
      });
    }
  }

  /** Compactions are otherwise off, so that flushed files and split references stay. */
  private void compact(TableName table) throws Exception {
    admin.compactionSwitch(true, new ArrayList<>());
    admin.majorCompact(table);
    await(() -> admin.getLastMajorCompactionTimestamp(table) > 0);
    admin.compactionSwitch(false, new ArrayList<>());
  }

  private void split(TableName table, byte[] row) throws Exception {
    admin.splitRegionAsync(admin.getRegions(table).get(0).getRegionName(), row).get();
  }

  /** Per region: `region NAME`, then the cells that a client sees there, in all versions. */
  private void scan(TableName name, Protocol reply) throws IOException {
    for (RegionInfo region : admin.getRegions(name)) {
      reply.line("region").text(region.getEncodedName()).end();
      Scan scan = new Scan().withStartRow(region.getStartKey()).withStopRow(region.getEndKey()).readAllVersions();
      try (Table table = connection.getTable(name); ResultScanner rows = table.getScanner(scan)) {
        for (Result row : rows) {
          for (Cell cell : row.rawCells()) {
            Cells.line(cell, 0).send(reply);
          }
        }
      }
    }
  }

  private static void await(Callable<Boolean> done) throws Exception {
    for (int tries = 0; !done.call(); tries++) {
      if (tries == 600) {
        throw new IllegalStateException("the server did not finish within two minutes");
      }
      Thread.sleep(200);
    }
  }
}
