import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** An app that does only what a test tells it to on stdin, and exits with 0 when that ends. */
public class Work {
    static volatile long sink;
    static final List<byte[]> hoard = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            switch (words[0]) {
                case "work":
                    work();
                    System.out.println("worked");
                    break;
                case "hang-on-exit":
                    Runtime.getRuntime().addShutdownHook(new Thread(Work::hang));
                    System.out.println("armed");
                    break;
                case "hoard":
                    for (int mebibytes = Integer.parseInt(words[1]); mebibytes > 0; mebibytes--) {
                        hoard.add(new byte[1 << 20]);
                    }
                    System.out.println("hoarded");
                    break;
                case "crash":
                    Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
                    field.setAccessible(true);
                    field.getType().getMethod("putAddress", long.class, long.class).invoke(field.get(null), 0L, 0L);
                    break;
                case "exit":
                    System.exit(Integer.parseInt(words[1]));
                    break;
                default:
                    throw new IllegalArgumentException(line);
            }
        }
    }

    /** Counts processor time, so that a busy machine does not thin out the samples. */
    static void work() {
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + 400_000_000L;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end) {
            sink = hotMethod(sink);
        }
    }

    static long hotMethod(long seed) {
        for (long i = 0; i < 1_000_000; i++) {
            seed = seed * 6364136223846793005L + (seed >>> 17) + i;
        }
        return seed;
    }

    static void hang() {
        try {
            new CountDownLatch(1).await();
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
