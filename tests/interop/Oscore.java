import java.net.InetSocketAddress;
import java.util.HexFormat;
import org.eclipse.californium.core.*;
import org.eclipse.californium.core.coap.*;
import org.eclipse.californium.core.config.CoapConfig;
import org.eclipse.californium.core.network.*;
import org.eclipse.californium.core.server.resources.CoapExchange;
import org.eclipse.californium.cose.AlgorithmID;
import org.eclipse.californium.elements.config.*;
import org.eclipse.californium.oscore.*;

/** Arguments: "client" or "server", a port on ::1, then secret, salt and both IDs in hex. */
public class Oscore {
    static Request protect(Request request) {
        request.getOptions().setOscore(new byte[0]);
        return request;
    }

    /** Observes, and for each line that it reads puts that and gets it back. */
    static void ask(String uri) throws Exception {
        CoapClient client = new CoapClient(uri);
        // CoapClient orders notifications by the inner Observe value, which RFC 8613 wants empty,
        // and so drops them. They are taken before that.
        EndpointManager.getEndpointManager().getDefaultEndpoint().addNotificationListener(
            (request, response) -> System.out.println("observed " + response.getPayloadString()));
        Request registration = protect(Request.newGet().setURI(uri).setObserve());
        client.observe(registration, new CoapHandler() {
            public void onLoad(CoapResponse response) {
                System.out.println("observed " + response.getResponseText());
            }
            public void onError() { System.out.println("refused"); }
        });
        for (var lines = new java.util.Scanner(System.in); lines.hasNextLine();) {
            String line = lines.nextLine();
            registration.cancel();
            Request put = Request.newPut().setPayload(line);
            System.out.println("put " + client.advanced(protect(put)).getCode());
            Request get = Request.newGet();
            get.getOptions().setBlock2(2, false, 0);
            System.out.println("got " + client.advanced(protect(get)).getResponseText());
        }
    }

    static void serve(int port) {
        CoapServer server = new CoapServer();
        server.addEndpoint(new CoapEndpoint.Builder()
            .setInetSocketAddress(new InetSocketAddress("::1", port)).build());
        server.add(new CoapResource("secret-value") {
            byte[] value = "secret 0".getBytes();
            { setObservable(true); }
            public void handleGET(CoapExchange exchange) {
                exchange.respond(CoAP.ResponseCode.CONTENT, value);
            }
            public void handlePUT(CoapExchange exchange) {
                value = exchange.getRequestPayload();
                exchange.respond(CoAP.ResponseCode.CHANGED);
                changed();
            }
        });
        server.start();
        System.out.println("listening");
    }

    public static void main(String[] arguments) throws Exception {
        CoapConfig.register();
        UdpConfig.register();
        Configuration.setStandard(Configuration.createStandardWithoutFile()
            .set(CoapConfig.MAX_MESSAGE_SIZE, 64).set(CoapConfig.PREFERRED_BLOCK_SIZE, 64));
        HexFormat hex = HexFormat.of();
        boolean client = arguments[0].equals("client");
        String origin = "coap://[::1]:" + arguments[1];
        HashMapCtxDB contexts = new HashMapCtxDB();
        contexts.addContext(origin, new OSCoreCtx(hex.parseHex(arguments[2]), client,
            AlgorithmID.AES_CCM_16_64_128, hex.parseHex(arguments[4]), hex.parseHex(arguments[5]),
            AlgorithmID.HKDF_HMAC_SHA_256, 32, hex.parseHex(arguments[3]), null, 4096));
        OSCoreCoapStackFactory.useAsDefault(contexts);
        if (client) {
            ask(origin + "/secret-value");
        } else {
            serve(Integer.parseInt(arguments[1]));
            Thread.currentThread().join();
        }
    }
}
