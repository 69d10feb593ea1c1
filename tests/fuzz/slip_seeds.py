from support.slip import TEXT, encode


def seeds():
    return [encode(frame) for frame in (TEXT + b"help\n", bytes(range(256)), b"\xc0" * 2049)]
