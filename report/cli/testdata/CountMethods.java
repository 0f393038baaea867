import java.io.File;
import java.nio.file.Path;
import java.util.TreeMap;
import jdk.jfr.consumer.RecordingFile;
import org.openjdk.jmc.common.item.ItemFilters;
import org.openjdk.jmc.flightrecorder.JfrAttributes;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** Prints the frames of each method, by the JDK's reader and then by Mission Control's. Each argument is files, one a line. */
public class CountMethods {
    static final String SAMPLE = "jdk.ExecutionSample";

    public static void main(String[] args) throws Exception {
        for (String files : args) {
            var counts = new TreeMap<String, Integer>();
            for (String file : files.split("\n")) {
                for (var event : RecordingFile.readAllEvents(Path.of(file))) {
                    if (event.getEventType().getName().equals(SAMPLE)) {
                        event.getStackTrace().getFrames().forEach(frame -> counts.merge(frame.getMethod().getName(), 1, Integer::sum));
                    }
                }
            }
            System.out.println("JDK " + counts);
        }
        for (String files : args) {
            var counts = new TreeMap<String, Integer>();
            for (String file : files.split("\n")) {
                for (var items : JfrLoaderToolkit.loadEvents(new File(file)).apply(ItemFilters.type(SAMPLE))) {
                    var stack = JfrAttributes.EVENT_STACKTRACE.getAccessor(items.getType());
                    for (var item : items) {
                        stack.getMember(item).getFrames().forEach(frame -> counts.merge(frame.getMethod().getMethodName(), 1, Integer::sum));
                    }
                }
            }
            System.out.println("JMC " + counts);
        }
    }
}
