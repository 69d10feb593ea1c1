#!/bin/sh
# Usage: network serial|dtls|ipsec, as root, with the settings of /etc/default/torpor.
# Makes the tun devices that belong to a service's user, and their routes, so that the service
# needs no capability. They outlive it, so that nothing crosses while a gateway is stopped.
set -eu

MESH_MTU=1280
# About three seconds of a serial line
SERIAL_QUEUE=32
# Numbers of routing tables, and the priorities of the rules that lead to them
INWARD=5683
OUTWARD=5684

UNSET='set it in /etc/default/torpor'
: "${MESH_PREFIX:?$UNSET}"

make_tun() {
    [ -e "/sys/class/net/$1" ] || ip tuntap add "$1" mode tun user "$2"
    ip link set "$1" up
}

# Usage: divert TABLE TUN SELECTOR...
divert() {
    table=$1
    make_tun "$2" torpor-gateway
    ip -6 route replace default dev "$2" table "$table"
    shift 2
    # A stand-in covers the moment without a rule.
    ip -6 rule add priority $((table + 2)) "$@" lookup "$table"
    ip -6 rule flush priority "$table"
    ip -6 rule add priority "$table" "$@" lookup "$table"
    ip -6 rule flush priority $((table + 2))
}

divert_both_ways() {
    : "${OUTSIDE_DEVICE:?$UNSET}" "${MESH_DEVICE:?$UNSET}"
    divert $INWARD "$1" iif "$OUTSIDE_DEVICE" to "$MESH_PREFIX"
    divert $OUTWARD "$2" iif "$MESH_DEVICE"
}

case $1 in
serial)
    : "${HOST_ADDRESS:?$UNSET}"
    make_tun torpor-mesh torpor-serial
    ip link set torpor-mesh mtu $MESH_MTU txqueuelen $SERIAL_QUEUE
    ip -6 address replace fe80::1/64 dev torpor-mesh
    ip -6 address replace "$HOST_ADDRESS" dev torpor-mesh
    ip -6 route replace "$MESH_PREFIX" dev torpor-mesh
    ;;
dtls)
    divert_both_ways torpor-out torpor-in
    ;;
ipsec)
    divert_both_ways torpor-ipsec torpor-ipsec
    ;;
esac
