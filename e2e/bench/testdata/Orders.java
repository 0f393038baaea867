import static org.apache.spark.sql.functions.avg;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.countDistinct;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A Spark SQL job on made-up orders: it writes Parquet, reads it back, joins, groups and sorts. */
public class Orders {
    public static void main(String[] args) {
        SparkSession spark = SparkSession.builder().appName("orders").getOrCreate();
        spark.range(0, 4_000_000, 1, 8)
                .selectExpr("id", "pmod(hash(id), 200000) as customer", "rand(1) * 100 as amount", "md5(cast(id % 5000 as string)) as product")
                .write().parquet(args[0]);
        Dataset<Row> customers = spark.range(200_000).selectExpr("id as customer", "concat('region-', id % 50) as region");
        for (int pass = 0; pass < 3; pass++) {
            System.out.println("groups " + spark.read().parquet(args[0]).join(customers.hint("merge"), "customer")
                    .groupBy("region").agg(avg("amount"), countDistinct("product")).orderBy(col("region")).collectAsList().size());
        }
        spark.stop();
    }
}
