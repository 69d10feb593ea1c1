import org.eclipse.californium.core.*;
import org.eclipse.californium.core.config.CoapConfig;
import org.eclipse.californium.elements.config.*;

/** Prints in hex the body at a URI, or with "observe" each notification. */
public class Reader {
    static void print(CoapResponse response) {
        String hex = java.util.HexFormat.of().formatHex(response.getPayload());
        System.out.println(response.isSuccess() ? "body " + hex : "refused " + response.getCode());
    }

    public static void main(String[] arguments) throws Exception {
        CoapConfig.register();
        UdpConfig.register();
        Configuration.setStandard(Configuration.createStandardWithoutFile());
        CoapClient client = new CoapClient(arguments[1]);
        if (arguments[0].equals("get")) {
            print(client.get());
            System.exit(0);
        }
        client.observe(new CoapHandler() {
            public void onLoad(CoapResponse response) { print(response); }
            public void onError() { System.out.println("refused"); }
        });
        Thread.currentThread().join();
    }
}
