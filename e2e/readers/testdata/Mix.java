import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntSupplier;

/** Computes behind generated code, allocates, and waits for locks. An argument shifts the JVM's counters. */
public class Mix {
    static volatile long sink;
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            IntSupplier another = () -> 1;
            Proxy.newProxyInstance(Mix.class.getClassLoader(), new Class<?>[] {IntSupplier.class}, (p, m, a) -> another);
        }
        Method compute = Mix.class.getMethod("compute");
        Runnable proxy = (Runnable) Proxy.newProxyInstance(
                Mix.class.getClassLoader(), new Class<?>[] {Runnable.class}, (p, m, a) -> compute.invoke(null));
        // Counts processor time, so that a busy machine does not thin out the samples.
        long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + 500_000_000L;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end) {
            proxy.run();
            allocate();
        }
        contend();
    }

    public static void compute() {
        long seed = sink;
        for (long i = 0; i < 1_000_000; i++) {
            seed = seed * 6364136223846793005L + (seed >>> 17) + i;
        }
        sink = seed;
    }

    static void allocate() {
        for (int i = 0; i < 100; i++) {
            garbage = new long[500];
        }
    }

    static void contend() throws Exception {
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch latch = new CountDownLatch(1);
        Thread[] waiters = {new Thread(Mix::enter), new Thread(lock::lock), new Thread(() -> idle(latch))};
        lock.lock();
        synchronized (Mix.class) {
            for (Thread waiter : waiters) {
                waiter.start();
                while (waiter.getState() == Thread.State.RUNNABLE) {
                    Thread.yield();
                }
            }
            Thread.sleep(200);
        }
        lock.unlock();
        latch.countDown();
        for (Thread waiter : waiters) {
            waiter.join();
        }
    }

    static synchronized void enter() {}

    static void idle(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
