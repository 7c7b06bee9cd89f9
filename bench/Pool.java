// Pool THREADS: a JVM with that many idle workers.
import java.util.concurrent.Executors;

class Pool {
    public static void main(String[] arguments) throws InterruptedException {
        int count = Integer.parseInt(arguments[0]);
        var pool = Executors.newFixedThreadPool(count + 1);
        for (int i = 0; i < count; i++)
            pool.execute(() -> {});
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
