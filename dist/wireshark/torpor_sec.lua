-- SPDX-License-Identifier: MIT
--
-- Dissects the compressed AH and ESP of doc/spec/ipsec.md. It rebuilds the standard header and
-- hands it to Wireshark's own dissectors, so their filters and ESP decryption work as usual.

local proto = Proto("torpor_sec", "Torpor compressed AH and ESP")

local PROTOCOL = 253
local UDP, IPV6, ESP, AH, ICMPV6 = 17, 41, 50, 51, 58
local ENCAPSULATION_PORT = 4500

local function bits(name, label, values, mask)
    return ProtoField.uint8("torpor_sec." .. name, label, base.DEC, values, mask)
end

local fields = {
    header = bits("header", "Header", { [0] = "ESP", "AH" }, 0x80),
    udp = bits("udp", "In UDP", { [0] = "no", "yes" }, 0x20),
    iv = bits("iv", "IV", { [0] = "inline", "sequence number", "high half inline" }, 0x18),
    next = bits("next", "Next header", { [0] = "inline", "UDP", "ICMPv6", "tunnel" }, 0x60),
    icv = bits("icv", "ICV", { [0] = "96 bits", "128 bits", "length inline" }, 0x18),
    spi_size = bits("spi_size", "SPI size", { [0] = "16 bits", "32 bits" }, 0x04),
    sequence_size = bits("sequence_size", "Sequence size", { [0] = "16", "24", "32 bits" }, 0x03),
    spi = ProtoField.uint32("torpor_sec.spi", "SPI", base.HEX),
    sequence = ProtoField.uint32("torpor_sec.sequence", "Sequence number"),
    expanded = ProtoField.bytes("torpor_sec.expanded", "Standard form"),
}
proto.fields = fields

local function fault(name, text)
    return ProtoExpert.new("torpor_sec." .. name, text, expert.group.MALFORMED,
                           expert.severity.ERROR)
end

local faults = {
    reserved = fault("reserved", "Reserved code"),
    malformed = fault("malformed", "Malformed compressed header"),
}
proto.experts = faults

local ip_source, ip_destination = Field.new("ipv6.src"), Field.new("ipv6.dst")

-- Arithmetic, because Wireshark's Lua versions share no bit operators.
local function field_of(byte, lowest, width)
    return math.floor(byte / 2 ^ lowest) % 2 ^ width
end

local function number(value, width)
    local text = ""
    for _ = 1, width do
        text = string.char(math.floor(value % 256)) .. text
        value = math.floor(value / 256)
    end
    return text
end

local function innermost(extractor)
    local found = { extractor() }
    return found[#found].range:raw()
end

local function reader(tvb)
    local at = 0
    return function(count)
        count = count or tvb:len() - at
        if at + count > tvb:len() then
            error(faults.malformed)
        end
        at = at + count
        return count > 0 and tvb:raw(at - count, count) or ""
    end
end

local function datagram(addresses, ports, payload)
    local start = ports .. number(8 + #payload, 2)
    local summed = addresses .. start .. payload .. "\0"
    local sum = UDP + 8 + #payload
    for i = 1, #summed - 1, 2 do
        sum = sum + summed:byte(i) * 256 + summed:byte(i + 1)
    end
    return start .. number(0xffff - sum % 0xffff, 2) .. payload
end

local function expand_esp(take, control, spi, sequence, addresses)
    local iv_code = field_of(control, 3, 2)
    if field_of(control, 6, 1) == 1 or iv_code == 3 then
        error(faults.reserved)
    end
    local iv = ""
    if iv_code > 0 then
        iv = (iv_code == 2 and take(4) or number(0, 4)) .. sequence
    end
    local esp = spi .. sequence .. iv .. take()
    if field_of(control, 5, 1) == 0 then
        return ESP, esp
    end
    if spi == number(0, 4) then
        error(faults.malformed)
    end
    return UDP, datagram(addresses, number(ENCAPSULATION_PORT, 2):rep(2), esp)
end

local function expand_inner(take, outer)
    local elided = take(1):byte()
    local function either(bit, implied)
        return field_of(elided, bit, 1) == 1 and implied or take(#implied)
    end
    if field_of(elided, 5, 3) ~= 0 then
        error(faults.reserved)
    end
    local first_word = either(4, number(0x60000000, 4))
    local next_header = either(3, number(UDP, 1))
    local hops = either(2, number(64, 1))
    local source = either(1, outer:sub(1, 16))
    local addresses = source .. either(0, outer:sub(17, 32))
    local ports = field_of(elided, 3, 1) == 1 and take(4)
    local payload = ports and datagram(addresses, ports, take()) or take()
    return first_word .. number(#payload, 2) .. next_header .. hops .. addresses .. payload
end

local function expand_ah(take, control, spi, sequence, addresses)
    local next_code, icv_code = field_of(control, 5, 2), field_of(control, 3, 2)
    if icv_code == 3 then
        error(faults.reserved)
    end
    local next_header = ({ UDP, ICMPV6, IPV6 })[next_code] or take(1):byte()
    local words = ({ [0] = 4, 6 })[icv_code] or take(1):byte()
    if words == 0 then
        error(faults.malformed)
    end
    local icv = icv_code == 1 and take(16) .. number(0, 4) or take(4 * words - 4)
    local payload
    if next_code == 1 then
        local ports = take(4)
        payload = datagram(addresses, ports, take())
    else
        payload = next_code == 3 and expand_inner(take, addresses) or take()
    end
    return AH, string.char(next_header, words, 0, 0) .. spi .. sequence .. icv .. payload
end

local function expand(tvb, item)
    local take = reader(tvb)
    local control = take(1):byte()
    local is_ah = field_of(control, 7, 1) == 1
    local kind = is_ah and { "next", "icv" } or { "udp", "iv" }
    for _, name in ipairs({ "header", kind[1], kind[2], "spi_size", "sequence_size" }) do
        item:add(fields[name], tvb(0, 1))
    end
    if field_of(control, 0, 2) == 3 then
        error(faults.reserved)
    end
    local spi = take(2 + 2 * field_of(control, 2, 1))
    local sequence = take(2 + field_of(control, 0, 2))
    item:add(fields.spi, tvb(1, #spi))
    item:add(fields.sequence, tvb(1 + #spi, #sequence))
    item:set_len(1 + #spi + #sequence)

    local addresses = innermost(ip_source) .. innermost(ip_destination)
    return (is_ah and expand_ah or expand_esp)(take, control, number(0, 4 - #spi) .. spi,
                                               number(0, 4 - #sequence) .. sequence, addresses)
end

function proto.dissector(tvb, pinfo, tree)
    local item = tree:add(proto, tvb())
    pinfo.cols.protocol = "TORPOR_SEC"

    local sound, protocol, standard = pcall(expand, tvb, item)
    if sound then
        local expanded = ByteArray.new(standard, true):tvb("Expanded")
        item:add(fields.expanded, expanded()):set_generated()
        DissectorTable.get("ip.proto"):try(protocol, expanded, pinfo, tree)
    elseif type(protocol) == "string" then
        error(protocol)
    else
        item:add_proto_expert_info(protocol)
    end
    return tvb:len()
end

DissectorTable.get("ip.proto"):add(PROTOCOL, proto)
