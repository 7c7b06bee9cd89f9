// Parks below compiled methods, which are called from interpreted ones.
public class Hot {
    static int parkHere(boolean isLast) throws Exception {
        if (isLast) {
            System.out.println("ready");
            Thread.sleep(Long.MAX_VALUE);
        }
        return 1;
    }

    static int handleRequest(boolean isLast) throws Exception {
        return parkHere(isLast) + 1;
    }

    static void serve() throws Exception {
        for (int left = 5000; left >= 0; left--)
            handleRequest(left == 0);
    }

    public static void main(String[] arguments) throws Exception {
        serve();
    }
}
