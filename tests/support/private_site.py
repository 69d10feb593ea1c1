"""A mock broker that also takes grants and commands, and keeps all that it is sent."""

import aiocoap
import cbor2

from support.mock_broker import COUNTER, MockBroker
from support.private_sensor import content_of


class PrivateBroker(MockBroker):
    """It checks no signature. Tests make it hostile by changing `files`."""

    def __init__(self, **options):
        self.heard = []
        self.commands = []
        self.asked = []
        super().__init__(**options)

    def register(self, signer, counter):
        self.serve_keys(signer)
        self.files[f"/ps/envelope/{signer.identity}"] = signer.envelope(counter)
        self.files.setdefault(f"/ps/cmd/{signer.identity}", cbor2.dumps([0, counter, 0]))

    def answer(self, signer, command, receipt):
        self.files[f"/ps/cmd/{signer.identity}/{content_of(command)[0][COUNTER]}"] = receipt

    def grants(self, signer):
        start = f"/ps/grant/{signer.identity}/"
        return {path: data for path, data in self.files.items() if path.startswith(start)}

    def _content(self, path, query):
        if path == "/ps" and "ep" in query:
            topics = [topic for identity, topic in self.latest if identity == query["ep"]]
            return ",".join(f"</ps/data/{query['ep']}/{topic}>" for topic in topics).encode()
        return super()._content(path, query)

    def _handle(self, peer, request):
        path = "/" + "/".join(request.opt.uri_path)
        if request.code != aiocoap.POST:
            self.asked.append(path)
            super()._handle(peer, request)
            return
        data = request.payload
        if data not in self.heard:
            self.heard.append(data)
            self._take(path, data)
        self._send(peer, request, aiocoap.ACK, aiocoap.Message(code=aiocoap.CHANGED))

    def _take(self, path, data):
        header, terms = content_of(data)
        if path.startswith("/ps/cmd/"):
            self.commands.append(data)
            self.files[path] = cbor2.dumps([header[COUNTER], 1, 1])
            self.files[f"{path}/{header[COUNTER]}"] = b""
        elif terms[4]:
            self.files[f"{path}/{terms[1].hex()}/{terms[2]}"] = data
        else:
            self.files.pop(f"{path}/{terms[1].hex()}/{terms[2]}", None)
