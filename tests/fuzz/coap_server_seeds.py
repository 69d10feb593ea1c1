"""See coap_server_fuzz.c for the form of an input."""

from support.wire import Client

RESET = bytes([0x70, 0, 0, 0])


def series(*steps):
    return b"".join(bytes([len(sent), wait << 2 | who]) + sent for who, wait, sent in steps)


def seeds():
    encode = Client(9).encode
    lamp = encode("POST", "/rd?ep=lamp", '</Malmö>;title="42";title*=a'.encode())
    blocks = [(0, True, b"</temperature/ro"), (1, False, b"om/1>")]

    yield series((1, 0, encode("GET", "/ps")), (1, 0, RESET), (1, 0, RESET))
    yield series((1, 9, encode("GET", "/ps/latest")), (1, 9, encode("GET", "/ps/latest")))
    yield series(*((0, 1, encode("GET", "/ps/latest", block2=(n, False, 0))) for n in range(3)))
    yield series((1, 0, lamp), (1, 0, lamp), (2, 6, lamp), (2, 0, lamp))
    yield series((1, 0, lamp), (2, 0, lamp), (1, 6, RESET), (0, 0, encode("GET", "/rd-lookup/res")))
    yield series(*((1, 0, encode("POST", "/rd?ep=a", b, block1=(n, m, 0))) for n, m, b in blocks))
    yield series((1, 3, encode("POST", "/.well-known/rd?ep=a")), (1, 3, RESET))
