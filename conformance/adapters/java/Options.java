import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The `name=value` options of a request. Take each that you know, then call {@link #finish}. */
final class Options {
  private final Map<String, List<String>> values = new HashMap<>();

  Options(List<String> options) {
    for (String option : options) {
      String[] parts = option.split("=", 2);
      values.computeIfAbsent(parts[0], name -> new ArrayList<>()).add(parts[1]);
    }
  }

  /** Every value of a repeatable option, in the order given. */
  List<String> takeAll(String name) {
    List<String> given = values.remove(name);
    return given == null ? Collections.emptyList() : given;
  }

  String take(String name, String fallback) {
    List<String> given = takeAll(name);
    return given.isEmpty() ? fallback : given.get(given.size() - 1);
  }

  /** One of `choices`, of which the first is the default. Any other value is unsupported. */
  String takeOneOf(String name, String... choices) {
    String value = take(name, choices[0]);
    for (String choice : choices) {
      if (choice.equals(value)) {
        return value;
      }
    }
    throw new Protocol.Unsupported(name + "=" + value);
  }

  int takeInt(String name, int fallback) {
    return Math.toIntExact(takeLong(name, fallback));
  }

  long takeLong(String name, long fallback) {
    return Long.parseLong(take(name, Long.toString(fallback)));
  }

  boolean takeBoolean(String name, boolean fallback) {
    return Boolean.parseBoolean(takeOneOf(name, Boolean.toString(fallback), Boolean.toString(!fallback)));
  }

  /** An option that nobody took is unsupported. */
  void finish() {
    if (!values.isEmpty()) {
      throw new Protocol.Unsupported("option " + String.join(", ", values.keySet()));
    }
  }
}
