import com.github.luben.zstd.ZstdDictTrainer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Trains a small ZSTD dictionary on the values of a file of CELL lines. Arguments: CELLS DICTIONARY. */
public final class TrainZstdDictionary {
  private TrainZstdDictionary() {}

  public static void main(String[] arguments) throws IOException {
    ZstdDictTrainer trainer = new ZstdDictTrainer(1 << 20, 2048);
    CellLine.readAll(arguments[0], cell -> trainer.addSample(cell.value));
    Files.write(Paths.get(arguments[1]), trainer.trainSamples());
  }
}
