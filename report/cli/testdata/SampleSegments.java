import java.lang.management.ManagementFactory;
import one.profiler.AsyncProfiler;

/** Has async-profiler write 1.jfr to 3.jfr into a folder, each with another hot method. */
public class SampleSegments {
    public static void main(String[] args) throws Exception {
        Runnable[] phases = {SampleSegments::first, SampleSegments::second, SampleSegments::third};
        for (int n = 1; n <= phases.length; n++) {
            AsyncProfiler.getInstance().execute("start,event=itimer,interval=2ms,jfr,file=" + args[0] + "/" + n + ".jfr");
            phases[n - 1].run();
            AsyncProfiler.getInstance().execute("stop");
        }
    }

    static void first() { spin(); }

    static void second() { spin(); }

    static void third() { spin(); }

    static void spin() {
        var threads = ManagementFactory.getThreadMXBean();
        for (long end = threads.getCurrentThreadCpuTime() + 150_000_000L; threads.getCurrentThreadCpuTime() < end; ) {}
    }
}
