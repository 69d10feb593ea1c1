"""CoAP over DTLS 1.2 for aiocoap, whose own transport takes no certificates."""

import asyncio
import contextlib
import ipaddress
import socket
import ssl
from typing import Any

import aiocoap  # type: ignore[import-untyped]
from cryptography.hazmat.bindings.openssl.binding import Binding
from OpenSSL import SSL

from torpor.client.credentials import Credentials, SharedKey

MTU = 1200
RECORD_MAX = 2**14
SHARED_KEY_CIPHERS = b"ECDHE-PSK-CHACHA20-POLY1305:PSK-AES128-GCM-SHA256"
CERTIFICATE_CIPHERS = b"ECDHE+AESGCM:ECDHE+CHACHA20"
PSK_CALLBACK = "unsigned (*)(SSL *, char *, char *, unsigned, unsigned char *, unsigned)"

# pyOpenSSL has no calls for shared keys or for checking a host name; the binding below it has.
_ffi: Any = Binding.ffi
_lib: Any = Binding.lib


def _use_shared_key(context: SSL.Context, key: SharedKey) -> None:
    name = key.name.encode() + b"\0"

    def give(_ssl: Any, _hint: Any, identity: Any, room: int, secret: Any, secret_room: int) -> int:
        if len(name) > room or len(key.secret) > secret_room:
            return 0
        _ffi.memmove(identity, name, len(name))
        _ffi.memmove(secret, key.secret, len(key.secret))
        return len(key.secret)

    context.set_app_data(callback := _ffi.callback(PSK_CALLBACK, give))  # keeps it alive
    _lib.SSL_CTX_set_psk_client_callback(context._context, callback)
    context.set_cipher_list(SHARED_KEY_CIPHERS)


def _use_certificates(context: SSL.Context, credentials: Credentials, host: str) -> None:
    context.set_cipher_list(CERTIFICATE_CIPHERS)
    if credentials.authority:
        context.load_verify_locations(credentials.authority)
    else:
        system = ssl.get_default_verify_paths()
        if system.cafile or system.capath:
            context.load_verify_locations(system.cafile, system.capath)
    if credentials.certificate:
        context.use_certificate_chain_file(credentials.certificate)
        context.use_privatekey_file(credentials.key or credentials.certificate)
    checks = _lib.SSL_CTX_get0_param(context._context)
    try:
        packed = ipaddress.ip_address(host).packed
        named = _lib.X509_VERIFY_PARAM_set1_ip(checks, packed, len(packed))
    except ValueError:
        named = _lib.X509_VERIFY_PARAM_set1_host(checks, host.encode("idna"), 0)
    if named != 1:
        raise ConnectionError(f"no certificate can name {host!a}")


def _context(credentials: Credentials, host: str) -> SSL.Context:
    context = SSL.Context(SSL.DTLS_CLIENT_METHOD)
    context.set_options(SSL.OP_NO_QUERY_MTU | SSL.OP_NO_RENEGOTIATION)
    context.set_verify(SSL.VERIFY_PEER)
    if credentials.shared_keys:
        _use_shared_key(context, credentials.shared_keys[0])
    else:
        _use_certificates(context, credentials, host)
    return context


def _as_os_error(error: SSL.Error, tls: SSL.Connection) -> OSError:
    if isinstance(error, SSL.SysCallError):
        return OSError(error.args[0], error.args[-1])
    if verdict := _lib.SSL_get_verify_result(tls._ssl):
        cause = _ffi.string(_lib.X509_verify_cert_error_string(verdict)).decode()
        return ConnectionError(f"its certificate is refused: {cause}")
    reasons = [reason for *_, reason in error.args[0]] if error.args else []
    return ConnectionError(f"DTLS: {', '.join(reasons) or 'the broker has closed the session'}")


async def _shake_hands(tls: SSL.Connection) -> None:
    loop, stirred = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(tls.fileno(), stirred.set)
    try:
        while True:
            with contextlib.suppress(SSL.WantReadError):
                tls.do_handshake()  # also sends the last flight again when that is due
                return
            stirred.clear()
            timer = loop.call_later(tls.DTLSv1_get_timeout() or 1, stirred.set)
            await stirred.wait()
            timer.cancel()
            tls.DTLSv1_handle_timeout()
    except SSL.Error as error:
        raise _as_os_error(error, tls) from None
    finally:
        loop.remove_reader(tls.fileno())


class Session:
    """To aiocoap it is both a message interface and that interface's only remote address."""

    scheme = "coaps"
    is_multicast = is_multicast_locally = False
    maximum_block_size_exp = 6
    maximum_payload_size = 1024

    def __init__(self, tls: SSL.Connection, hostinfo: str) -> None:
        self.hostinfo = hostinfo
        self._tls = tls
        self._manager: Any = None

    @classmethod
    async def open(cls, host: str, port: int, credentials: Credentials) -> "Session":
        """Tries the host's addresses in turn, for as long as nothing listens at them."""
        context, failure = _context(credentials, host), OSError()
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_DGRAM)
        for family, kind, _, _, peer in found:
            with contextlib.ExitStack() as unless_open:
                try:
                    plain = unless_open.enter_context(socket.socket(family, kind))
                    plain.setblocking(False)
                    plain.connect(peer)
                    tls = SSL.Connection(context, plain)
                    tls.set_ciphertext_mtu(MTU)
                    tls.set_connect_state()
                    await _shake_hands(tls)
                except OSError as error:
                    if (failure := error).errno is None:
                        break
                    continue
                unless_open.pop_all()
                return cls(tls, aiocoap.util.hostportjoin(host, port))
        raise failure

    async def attach(self, manager: Any) -> "Session":
        self._manager = manager
        asyncio.get_running_loop().add_reader(self._tls.fileno(), self._receive)
        return self

    def _receive(self) -> None:
        while True:
            try:
                message = aiocoap.Message.decode(self._tls.recv(RECORD_MAX), remote=self)
            except (SSL.WantReadError, SSL.WantWriteError):
                return
            except aiocoap.error.UnparsableMessage:
                continue
            except SSL.Error as error:
                self._fail(error)
                return
            self._manager.dispatch_message(message)

    def _fail(self, error: SSL.Error) -> None:
        """The session is over, so later requests fail too."""
        loop = asyncio.get_running_loop()
        loop.remove_reader(self._tls.fileno())
        self._tls.set_shutdown(SSL.SENT_SHUTDOWN)
        loop.call_soon(self._manager.dispatch_error, _as_os_error(error, self._tls), self)

    def send(self, message: Any) -> None:
        try:
            self._tls.send(message.encode())
        except SSL.Error as error:
            self._fail(error)

    async def shutdown(self) -> None:
        """Says goodbye, which ends the session's observations at the broker."""
        asyncio.get_running_loop().remove_reader(self._tls.fileno())
        with contextlib.suppress(SSL.Error):
            self._tls.shutdown()
        self._tls.close()

    async def recognize_remote(self, remote: Any) -> bool:
        return remote is self

    async def determine_remote(self, _request: Any) -> "Session":
        return self

    def as_response_address(self) -> "Session":
        return self
