// Runs the parts of a Java node. Each takes the place of the PART comment that names it.
// `src/nodes/code/scripting/exchange.rs` describes the lines that this exchanges.

import java.math.*;
import java.time.*;
import java.util.*;
// PART imports

public class Script extends FlumenHost {
    public static void main(String[] arguments) throws Exception {
        FlumenHost.serve(Script::new);
    }

    // PART members

    @Override
    void runStart() throws Exception {
        // PART start
    }

    @Override
    void runRow(Row row) throws Exception {
        // PART row
    }

    @Override
    void runFinish() throws Exception {
        // PART finish
    }
}

/** The values of a row by their columns' names. NULL is null. */
final class Row {
    final LinkedHashMap<String, Object> values = new LinkedHashMap<>();
    /** For each column that the script has set, the line that did. */
    final HashMap<String, String> lines = new HashMap<>();
    boolean isInput;

    Set<String> names() { return Collections.unmodifiableSet(values.keySet()); }

    Object get(String column) {
        if (!values.containsKey(column)) {
            throw new IllegalArgumentException("the row has no column \"" + column + "\"");
        }
        return values.get(column);
    }

    Row set(String column, Object value) {
        values.put(column, value);
        lines.put(column, FlumenHost.scriptLine());
        return this;
    }

    private <T> T typed(String column, Class<T> type) {
        Object value = get(column);
        if (value != null && !type.isInstance(value)) {
            throw new ClassCastException("\"" + column + "\" is a " + value.getClass().getSimpleName() + ", not a " + type.getSimpleName());
        }
        return type.cast(value);
    }

    boolean isNull(String column) { return get(column) == null; }
    String getString(String column) { return typed(column, String.class); }
    Boolean getBoolean(String column) { return typed(column, Boolean.class); }
    Long getLong(String column) { return typed(column, Long.class); }
    byte[] getBytes(String column) { return typed(column, byte[].class); }
    LocalDate getDate(String column) { return typed(column, LocalDate.class); }
    LocalTime getTime(String column) { return typed(column, LocalTime.class); }
    LocalDateTime getDateTime(String column) { return typed(column, LocalDateTime.class); }
    OffsetDateTime getOffsetDateTime(String column) { return typed(column, OffsetDateTime.class); }

    BigDecimal getDecimal(String column) {
        return get(column) instanceof Long whole ? BigDecimal.valueOf(whole) : typed(column, BigDecimal.class);
    }

    Double getDouble(String column) {
        return isNull(column) ? null : Double.valueOf(typed(column, Number.class).doubleValue());
    }

    @Override
    public String toString() { return values.toString(); }
}

/** What a script can call, and the exchange behind it. Its names are written out, so that no import hides them. */
abstract class FlumenHost {
    static final java.util.Map<String, Object> parameters = new HashMap<>();
    static boolean isPreview;

    private static final java.nio.charset.Charset UTF_8 = java.nio.charset.StandardCharsets.UTF_8;
    private static final java.io.BufferedReader INPUT = new java.io.BufferedReader(new java.io.InputStreamReader(System.in, UTF_8));
    private static final java.io.PrintStream OUTPUT = new java.io.PrintStream(new java.io.BufferedOutputStream(System.out, 1 << 16), false, UTF_8);
    private static final long FLUSH_NANOS = 100_000_000;
    private static String[] columns;
    private static boolean isPassive;
    private static Row current;
    private static String[] destination;

    /** Ends a part. The script's {@code catch (Exception e)} does not catch it. */
    private static final class Halt extends Error {
        private static final long serialVersionUID = 1;
        final String sort;

        Halt(String sort, Object reason) {
            super(String.valueOf(reason));
            this.sort = sort;
        }
    }

    static final class ExpressionException extends RuntimeException {
        private static final long serialVersionUID = 1;
        final String code;

        ExpressionException(String code, String message) {
            super(message);
            this.code = code;
        }
    }

    private interface Part {
        void run() throws Exception;
    }

    abstract void runStart() throws Exception;
    abstract void runRow(Row row) throws Exception;
    abstract void runFinish() throws Exception;

    static void emit(Row row) { emit("", row); }
    static void emit(String output, Row row) { passOn(output, row, scriptLine()); }
    static void reject(Object reason) { throw new Halt("reject", reason); }
    static void fail(Object reason) { throw new Halt("fail", reason); }
    static void log(Object text) { tell("log", String.valueOf(text)); }
    static void warn(Object text) { tell("warn", String.valueOf(text)); }
    static void writeLine(Object text) { say("line", scriptLine(), text == null ? "" : encoded(text).substring(1)); }
    static void setParameter(String name, Object value) { say("set", scriptLine(), name, encoded(value)); }
    static Object evaluate(String expression) { return evaluate(expression, new Row()); }

    static void sendTo(String output) {
        if (!isPassive) {
            fail("only emitted rows go on here, so use emit");
        }
        destination = new String[] {output, scriptLine()};
    }

    static synchronized Object evaluate(String expression, Row row) {
        var fields = new ArrayList<>(Arrays.asList("evaluate", expression));
        row.values.forEach((name, value) -> Collections.addAll(fields, name, encoded(value)));
        tell(fields.toArray(String[]::new));
        String[] answer = hear();
        if (answer[0].equals("fault")) {
            throw new ExpressionException(answer[1], answer[2]);
        }
        return decoded(answer[1]);
    }

    private static boolean isScript(String className) {
        return className.equals("Script") || className.startsWith("Script$");
    }

    static String scriptLine() {
        var frame = StackWalker.getInstance().walk(all -> all.filter(own -> isScript(own.getClassName())).findFirst());
        return frame.filter(own -> !own.getMethodName().equals("main")).map(own -> "" + own.getLineNumber()).orElse("0");
    }

    private static void passOn(String output, Row row, String line) {
        var fields = new ArrayList<>(Arrays.asList("emit", output, row == current ? "current" : row.isInput ? "kept" : "made", line));
        row.values.forEach((column, value) -> {
            // Bytes can change without being set.
            if (row != current || row.lines.containsKey(column) || value instanceof byte[]) {
                Collections.addAll(fields, column, encoded(value), row.lines.getOrDefault(column, line));
            }
        });
        say(fields.toArray(String[]::new));
    }

    private static Object decoded(String field) {
        if (field.isEmpty()) {
            return null;
        }
        String text = field.substring(1);
        return switch (field.charAt(0)) {
            case 'b' -> text.equals("true");
            case 'i' -> text.length() < 19 || new BigInteger(text).bitLength() < 64 ? (Object) Long.valueOf(text) : new BigDecimal(text);
            case 'd' -> new BigDecimal(text);
            case 'f' -> Double.valueOf(text.replace("inf", "Infinity"));
            case 'x' -> HexFormat.of().parseHex(text);
            case 'D' -> LocalDate.parse(text);
            case 'T' -> LocalTime.parse(text);
            case 'S' -> LocalDateTime.parse(text.replace(' ', 'T'));
            case 'Z' -> OffsetDateTime.parse(text.replace(' ', 'T'));
            default -> text;
        };
    }

    private static String encoded(Object value) {
        if (value == null) {
            return "";
        } else if (value instanceof CharSequence || value instanceof Character || value instanceof UUID) {
            if (value.toString().codePoints().anyMatch(point -> Character.getType(point) == Character.SURROGATE)) {
                throw new IllegalArgumentException("the text has half of a character");
            }
            return "t" + value;
        } else if (value instanceof Boolean) {
            return "b" + value;
        } else if (value instanceof Double || value instanceof Float) {
            return "f" + value;
        } else if (value instanceof Number) {
            return (value instanceof BigDecimal ? "d" : "i") + value;
        } else if (value instanceof byte[] bytes) {
            return "x" + HexFormat.of().formatHex(bytes);
        } else if (value instanceof ZonedDateTime zoned) {
            return encoded(zoned.toOffsetDateTime());
        } else if (value instanceof LocalDate || value instanceof LocalTime || value instanceof LocalDateTime
                || value instanceof OffsetDateTime || value instanceof Instant) {
            return "S" + value;
        }
        throw new IllegalArgumentException("a column cannot hold a " + value.getClass().getSimpleName());
    }

    private static String unescaped(String field) {
        var parts = Arrays.stream(field.split("\\\\\\\\", -1));
        return String.join("\\", parts.map(part -> part.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r")).toList());
    }

    private static String[] hear() {
        try {
            String[] fields = Objects.requireNonNullElse(INPUT.readLine(), "").split("\t", -1);
            Arrays.setAll(fields, at -> fields[at].indexOf('\\') < 0 ? fields[at] : unescaped(fields[at]));
            return fields;
        } catch (java.io.IOException error) {
            throw new java.io.UncheckedIOException(error);
        }
    }

    private static void say(String... fields) {
        var line = new StringJoiner("\t", "\1", "\n");
        for (String field : fields) {
            line.add(field.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r"));
        }
        OUTPUT.print(line);
    }

    private static void tell(String... fields) {
        say(fields);
        OUTPUT.flush();
    }

    private static void run(Part part) {
        try {
            part.run();
            System.out.flush();
            say("end");
        } catch (Exception | Error error) {
            var frames = Arrays.stream(error.getStackTrace()).filter(own -> isScript(own.getClassName()) && !own.getMethodName().equals("main"));
            String line = frames.findFirst().map(own -> "" + own.getLineNumber()).orElse("0");
            System.out.flush();
            if (error instanceof Halt halt) {
                tell("error", halt.sort, line, halt.getMessage());
            } else if (error instanceof ExpressionException failed) {
                tell("error", failed.code, line, failed.getMessage());
            } else {
                tell("error", error instanceof Error ? "fail" : "error", line, error.toString().replace("java.lang.", ""));
            }
        }
    }

    private static void runRows(FlumenHost script, int count) {
        var batch = new String[count][];
        Arrays.setAll(batch, at -> hear());
        long flushed = System.nanoTime();
        for (String[] fields : batch) {
            current = new Row();
            current.isInput = true;
            destination = new String[] {"", "0"};
            run(() -> {
                for (int at = 0; at < columns.length; at++) {
                    current.values.put(columns[at], at < fields.length ? decoded(fields[at]) : null);
                }
                script.runRow(current);
                if (isPassive) {
                    passOn(destination[0], current, destination[1]);
                }
            });
            if (System.nanoTime() - flushed > FLUSH_NANOS) {
                OUTPUT.flush();
                flushed = System.nanoTime();
            }
        }
        current = null;
    }

    /** Makes a message of what a part or a row has printed. */
    private static final class Printer extends java.io.ByteArrayOutputStream {
        @Override
        public synchronized void flush() {
            if (size() > 0) {
                log(toString(UTF_8));
                reset();
            }
        }
    }

    static void serve(java.util.function.Supplier<FlumenHost> make) {
        System.setIn(java.io.InputStream.nullInputStream());
        System.setOut(new java.io.PrintStream(new Printer(), false, UTF_8));
        var script = new FlumenHost[1];
        for (String[] fields = hear(); !fields[0].isEmpty(); fields = hear()) {
            switch (fields[0]) {
                case "setup" -> {
                    isPassive = fields[1].equals("true");
                    isPreview = fields[2].equals("true");
                    columns = Arrays.copyOfRange(fields, 3, fields.length);
                }
                case "parameter" -> parameters.put(fields[1], decoded(fields[2]));
                case "start" -> run(() -> (script[0] = make.get()).runStart());
                case "rows" -> runRows(script[0], Integer.parseInt(fields[1]));
                default -> run(() -> script[0].runFinish());
            }
            OUTPUT.flush();
        }
        // Threads that the script has left running would keep it open.
        System.exit(0);
    }
}
