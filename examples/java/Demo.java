import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** Something to profile: it counts primes and sorts words until it is stopped. */
public class Demo {
    static volatile long result;

    public static void main(String[] args) {
        System.out.println("Demo is working");
        Random random = new Random(1);
        while (true) {
            result += countPrimes(300_000) + sortWords(random, 20_000);
        }
    }

    static int countPrimes(int limit) {
        int count = 0;
        for (int n = 2; n < limit; n++) {
            if (isPrime(n)) {
                count++;
            }
        }
        return count;
    }

    static boolean isPrime(int n) {
        for (int divisor = 2; divisor * divisor <= n; divisor++) {
            if (n % divisor == 0) {
                return false;
            }
        }
        return true;
    }

    static int sortWords(Random random, int count) {
        List<String> words = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            words.add(Long.toString(random.nextLong(), 36));
        }
        Collections.sort(words);
        return words.get(0).length();
    }
}
