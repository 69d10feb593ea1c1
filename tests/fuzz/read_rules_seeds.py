def seeds():
    one, other = b"3f" * 16, b":".join([b"A0"] * 16)
    return [b"alice %s 0x%s # two\r\nbob:\noperator *\n" % (one, one), b"*,%s;%s" % (one, other)]
