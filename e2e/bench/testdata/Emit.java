import java.util.Base64;
import java.util.Random;
import jdk.jfr.Event;
import jdk.jfr.StackTrace;

/** Records MIB mebibytes of JFR events at an even pace over SECONDS, once stdin gives the word, and then waits. */
public class Emit {
    static final int EVENT_BYTES = 16 << 10;

    @StackTrace(false)
    static class Payload extends Event {
        String text;
    }

    public static void main(String[] args) throws Exception {
        long events = (Long.parseLong(args[0]) << 20) / EVENT_BYTES;
        long nanosEach = (long) (Double.parseDouble(args[1]) * 1e9 / events);
        byte[] noise = new byte[EVENT_BYTES / 4 * 3];
        Random random = new Random(1);
        System.out.println("ready");
        System.in.read();
        long began = System.nanoTime();
        for (long i = 0; i < events; i++) {
            random.nextBytes(noise);
            Payload event = new Payload();
            event.text = Base64.getEncoder().encodeToString(noise);
            event.commit();
            Thread.sleep(Math.max(0, (began + i * nanosEach - System.nanoTime()) / 1_000_000));
        }
        System.out.println("emitted");
        Thread.sleep(Long.MAX_VALUE);
    }
}
