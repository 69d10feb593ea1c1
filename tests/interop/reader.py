"""Prints in hex the body at a URI, or with "observe" each notification."""

import asyncio
import sys

import aiocoap


def show(response):
    good = response.code.is_successful()
    print(f"body {response.payload.hex()}" if good else f"refused {response.code}", flush=True)


async def main(action, uri):
    context = await aiocoap.Context.create_client_context(transports=["udp6"])
    observe = 0 if action == "observe" else None
    request = context.request(aiocoap.Message(code=aiocoap.GET, uri=uri, observe=observe))
    show(await request.response)
    if action == "observe":
        async for notification in request.observation:
            show(notification)


asyncio.run(main(*sys.argv[1:]))
