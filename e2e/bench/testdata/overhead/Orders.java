import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.concurrent.atomic.AtomicLong;

/** Serves made-up orders on every core. The first line on stdin starts it, and each later one asks for the count. */
public final class Orders {
    private static final int BATCH = 256, ORDER_BYTES = 128, PASSES = 12, LAYERS = 12;
    private static final AtomicLong served = new AtomicLong();

    /** Keeps the orders on the heap, where escape analysis cannot remove them. */
    private final byte[][] recent = new byte[BATCH][];
    private long state = 1;

    private static long digest(byte[] order, long hash) {
        for (int pass = 0; pass < PASSES; pass++) {
            for (byte value : order) {
                hash = (hash ^ value) * 0x100000001b3L;
            }
        }
        return hash;
    }

    private long handle(int slot) {
        byte[] order = recent[slot] = new byte[ORDER_BYTES];
        for (int i = 0; i < order.length; i++) {
            order[i] = (byte) (state + i);
        }
        return digest(order, state);
    }

    private long route(int layers, int slot) {
        return layers == 0 ? handle(slot) : Long.rotateLeft(route(layers - 1, slot), 7) + layers;
    }

    private void serveBatch() {
        for (int slot = 0; slot < BATCH; slot++) {
            state = route(LAYERS, slot);
        }
        served.addAndGet(BATCH);
    }

    private static void serve() {
        Orders orders = new Orders();
        while (true) {
            orders.serveBatch();
        }
    }

    public static void main(String[] args) throws IOException {
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        commands.readLine();
        for (int i = 0; i < Runtime.getRuntime().availableProcessors(); i++) {
            Thread worker = new Thread(Orders::serve);
            worker.setDaemon(true);
            worker.start();
        }
        while (commands.readLine() != null) {
            long count = served.get(), now = System.nanoTime();
            // The first + on strings would generate code in the middle of the measurement.
            System.out.println(new StringBuilder("served ").append(count).append(" at ").append(now).append(" ns"));
        }
    }
}
