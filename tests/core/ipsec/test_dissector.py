from support import captures
from support.ipsec import COMPRESSED, HOST, NODE, PORT, SPI_OUT, datagram, provision, repack
from support.ipsec_samples import HEADER, samples

RAW_IPV6, IEEE_802_15_4_NO_FCS = 229, 230


def tshark(tmp_path, link, packets, fields, *options):
    capture = captures.pcap(link, packets)
    return captures.tshark(
        tmp_path, capture, fields, "-Eoccurrence=f", *options, dissector="torpor_sec"
    )


def test_it_rebuilds_the_standard_form_and_marks_faults(node, tmp_path):
    pairs = [(packet, node.compress(packet)) for packet in samples(300)]
    standard, short = zip(*(pair for pair in pairs if pair[1][6] == COMPRESSED), strict=True)
    faulty = [repack(HEADER, COMPRESSED, body) for body in (b"\x18" + bytes(20), b"\x08\x01")]
    fields = ["torpor_sec.expanded", "torpor_sec.reserved", "torpor_sec.malformed"]
    rows = tshark(tmp_path, RAW_IPV6, [*short, *faulty], fields)
    assert rows[:-2] == [[packet[40:].hex(), "", ""] for packet in standard]
    assert [[bool(cell) for cell in row] for row in rows[-2:]] == [[0, 1, 0], [0, 0, 1]]


def test_wireshark_reads_on_through_a_radio_frame(node, tmp_path):
    def frame(packet):
        """802.15.4 with short addresses, then IPHC with inline next header and addresses."""
        return bytes.fromhex("4188 00 2300 0100 0200 7a00") + packet[6:7] + packet[8:]

    provision(node.run, "ah-sha1")
    frames = [frame(node.send(datagram(NODE, HOST)))]
    key, _ = provision(node.run, "cbc-sha1")
    frames.append(frame(node.send(datagram(NODE, HOST))))
    association = (
        f'"IPv6","*","*","*","AES-CBC [RFC3602]","0x{key[:16].hex()}",'
        f'"HMAC-SHA-1-96 [RFC2404]","0x{key[16:].hex()}"'
    )
    options = [
        "-oesp.enable_encryption_decode:TRUE",
        "-oesp.enable_authentication_check:TRUE",
        f"-ouat:esp_sa:{association}",
    ]
    fields = ["torpor_sec.sequence", "ah.spi", "esp.spi", "esp.icv_good", "udp.dstport"]
    ah, esp = tshark(tmp_path, IEEE_802_15_4_NO_FCS, frames, fields, *options)
    assert ah == ["1", f"{SPI_OUT:#010x}", "", "", str(PORT)]
    assert esp[3] in ("1", "True")
    assert esp == ["1", "", f"{SPI_OUT:#010x}", esp[3], str(PORT)]
