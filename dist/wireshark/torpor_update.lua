-- SPDX-License-Identifier: MIT
--
-- Dissects the updates of doc/spec/protocol.md, and the compact readings of doc/spec/readings.md in them.
-- It checks no signature. An update has no Content-Format, so this looks at every PUT to an alias.

local proto = Proto("torpor", "Torpor update")

local PUT = 3
local ALIAS = "^/[0-9A-V][0-9A-V][0-9A-V]?[0-9A-V]?$"
local ENVELOPE_SIZE, SIGNATURE_SIZE, EXPONENT_MAX = 3, 64, 32
local UNSIGNED, NEGATIVE, BYTES, TEXT = 0, 1, 2, 3
local SIMPLE = { [0xf4] = "false", [0xf5] = "true", [0xf6] = "null" }
local COSE_SIGN1_TAG = 0xd2

local fields = {
    topic = ProtoField.uint8("torpor.topic", "Topic index", base.DEC, nil, 0x1f),
    whole = ProtoField.uint8("torpor.whole", "Body", base.DEC,
                             { [0] = "compact reading", "whole object" }, 0x20),
    private = ProtoField.uint8("torpor.private", "Private", base.DEC, { [0] = "no", "yes" }, 0x40),
    sealed = ProtoField.uint8("torpor.sealed", "Sealed", base.DEC, { [0] = "no", "yes" }, 0x80),
    counter = ProtoField.uint16("torpor.counter", "Counter, low 16 bits"),
    value = ProtoField.string("torpor.value", "Value"),
    time = ProtoField.uint64("torpor.time", "Time, in seconds since 1970"),
    encrypted = ProtoField.bytes("torpor.encrypted", "Encrypted values, then the time if any"),
    signature = ProtoField.bytes("torpor.signature", "Signature"),
    object = ProtoField.bytes("torpor.object", "Signed object"),
    ciphertext = ProtoField.bytes("torpor.ciphertext", "Sealed body"),
}
proto.fields = fields

local malformed = ProtoExpert.new("torpor.malformed", "Malformed compact reading",
                                  expert.group.MALFORMED, expert.severity.ERROR)
proto.experts = { malformed }

local coap_code, coap_path = Field.new("coap.code"), Field.new("coap.opt.uri_path_recon")
local coap_payload, coap_format = Field.new("coap.payload"), Field.new("coap.opt.ctype")

-- The CBOR items of a range, or nil if one is cut short or of a kind that no reading has.
local function items_of(range)
    local items, at = {}, 0
    while at < range:len() do
        local first = range(at, 1):uint()
        local item, info = { major = math.floor(first / 32), shown = SIMPLE[first] }, first % 32
        local size = 1 + (info < 24 and 0 or math.floor(2 ^ (info - 24)))
        if info > 27 or at + size > range:len() or (item.major > TEXT and not item.shown) then
            return nil
        end
        item.argument = size == 1 and UInt64(info) or range(at + 1, size - 1):uint64()
        if item.major == BYTES or item.major == TEXT then
            local length = item.argument:tonumber()
            if at + size + length > range:len() then
                return nil
            end
            local content = length > 0 and range(at + size, length)
            item.shown = not content and ""
                or item.major == TEXT and content:string(ENC_UTF_8)
                or content:bytes():tohex(true)
            size = size + length
        end
        item.at, item.size = at, size
        items[#items + 1], at = item, at + size
    end
    return items
end

-- Works on the digits, since Lua's numbers do not hold every 64-bit mantissa.
local function decimal(exponent, mantissa)
    local negative = mantissa.major == NEGATIVE
    local digits = tostring(mantissa.argument + (negative and 1 or 0))
    local shift = math.floor(exponent.argument:tonumber()) + (exponent.major == NEGATIVE and 1 or 0)
    if shift > EXPONENT_MAX then
        return nil
    elseif exponent.major == NEGATIVE then
        digits = ("0"):rep(shift + 1 - #digits) .. digits
        digits = digits:sub(1, -shift - 1) .. "." .. digits:sub(-shift)
    elseif shift > 0 then
        digits = digits .. "e" .. shift
    end
    return (negative and "-" or "") .. digits
end

-- A number is a pair of integers, so a single integer at the end is the time.
local function add_values(tree, range)
    local items, i = items_of(range), 1
    while items and i <= #items do
        local item, following = items[i], items[i + 1]
        local number = not item.shown and following and not following.shown
            and decimal(item, following)
        if item.shown then
            tree:add(fields.value, range(item.at, item.size), item.shown)
        elseif number then
            tree:add(fields.value, range(item.at, item.size + following.size), number)
        elseif i > 1 and not following and item.major == UNSIGNED then
            tree:add(fields.time, range(item.at, item.size), item.argument)
        else
            return false
        end
        i = i + (number and 2 or 1)
    end
    return items ~= nil
end

-- Every letter has the bit of a private reading. But no signature is text, and no whole object has it.
local function may_be_private(range)
    local signature = range(range:len() - SIGNATURE_SIZE):bytes():raw()
    return range(0, 1):bitfield(2) == 0 and signature:find("[\128-\255]") ~= nil
end

local function update_in_packet()
    local code, path, payload = coap_code(), coap_path(), coap_payload()
    if not (code and code.value == PUT and path and path.value:match(ALIAS) and payload) then
        return nil
    end
    local range = payload.range
    local fits = range:len() > ENVELOPE_SIZE + SIGNATURE_SIZE
        and (range(0, 1):bitfield(1) == 0 or may_be_private(range))
    return fits and not coap_format() and range or nil
end

function proto.dissector(_, pinfo, tree)
    local update = update_in_packet()
    if not update then
        return
    end
    local item, flags, body = tree:add(proto, update), update(0, 1), update(ENVELOPE_SIZE)
    local sealed, whole = flags:bitfield(0) == 1, flags:bitfield(2) == 1
    item:add(fields.sealed, flags)
    item:add(fields.private, flags)
    item:add(fields.whole, flags)
    if not whole then
        item:add(fields.topic, flags)
    end
    item:add(fields.counter, update(1, 2))
    if sealed then
        item:add(fields.ciphertext, body)
    elseif whole then
        local object = item:add(fields.object, body)
        if body(0, 1):uint() == COSE_SIGN1_TAG then
            Dissector.get("cbor"):call(body:tvb(), pinfo, object)
        end
    else
        local values_size = body:len() - SIGNATURE_SIZE
        if flags:bitfield(1) == 1 then
            item:add(fields.encrypted, body(0, values_size))
        elseif not add_values(item, body(0, values_size)) then
            item:add_proto_expert_info(malformed)
        end
        item:add(fields.signature, body(values_size))
    end
    pinfo.cols.protocol = "TORPOR"
end

register_postdissector(proto)
