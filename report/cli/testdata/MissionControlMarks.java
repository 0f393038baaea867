import java.io.File;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.common.item.ItemFilters;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** Prints the numbers of RecordSegments' events as JDK Mission Control reads them. */
public class MissionControlMarks {
    public static void main(String[] args) throws Exception {
        for (IItemIterable items : JfrLoaderToolkit.loadEvents(new File(args[0])).apply(ItemFilters.type("test.Mark"))) {
            var number = items.getType().getAccessorKeys().keySet().stream().filter(key -> key.getIdentifier().equals("number")).findAny().get();
            for (IItem item : items) {
                System.out.println("number = " + items.getType().getAccessor(number).getMember(item));
            }
        }
    }
}
