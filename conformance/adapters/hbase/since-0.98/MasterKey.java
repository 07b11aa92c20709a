import java.security.Key;
import javax.crypto.spec.SecretKeySpec;
import org.apache.hadoop.hbase.io.crypto.KeyProvider;

/** Hands HBase the key of the `key` verb, which arrives in hex as this provider's parameters. */
public final class MasterKey implements KeyProvider {
  private Key key;

  @Override
  public void init(String hex) {
    key = hex.isEmpty() ? null : new SecretKeySpec(Hex.decode(hex), "AES");
  }

  @Override
  public Key getKey(String alias) {
    return key;
  }

  @Override
  public Key[] getKeys(String[] aliases) {
    return key == null ? new Key[0] : new Key[] {key};
  }
}
