import java.nio.file.Path;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;

/** Writes 1.jfr to 4.jfr into a folder. Segment n holds one event, whose number is n. */
public class RecordSegments {
    @Name("test.Mark")
    static class Mark extends Event {
        long number;
    }

    public static void main(String[] args) throws Exception {
        for (int n = 1; n <= 4; n++) {
            try (Recording recording = new Recording()) {
                recording.start();
                Mark mark = new Mark();
                mark.number = n;
                mark.commit();
                recording.stop();
                recording.dump(Path.of(args[0], n + ".jfr"));
            }
        }
    }
}
