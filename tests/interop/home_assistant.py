"""Home Assistant's core with only its MQTT integration. It runs in that program's own Python.

Usage: home_assistant.py FOLDER MQTT_PORT. Prints every entity as one JSON line after each change.
"""

import asyncio
import json
import logging
import sys

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.auth import auth_manager_from_config
from homeassistant.helpers import device_registry, entity_registry
from homeassistant.setup import async_setup_component


def describe(hass, state):
    entry = entity_registry.async_get(hass).async_get(state.entity_id)
    device = device_registry.async_get(hass).async_get(entry.device_id)
    facts = {"state": state.state, "area": device.area_id, "serial": device.serial_number}
    return {**state.attributes, **facts}


async def main(folder, port):
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s %(message)s")
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth_manager_from_config(hass, [], [])

    @core.callback
    def show(_event):
        states = {state.entity_id: describe(hass, state) for state in hass.states.async_all()}
        print("entities", json.dumps(states), flush=True)

    for event in ("state_changed", "device_registry_updated"):
        hass.bus.async_listen(event, show)
    assert await async_setup_component(hass, "http", {"http": {"server_host": "127.0.0.1"}})
    assert await async_setup_component(hass, "mqtt", {})
    if not hass.config_entries.async_entries("mqtt"):
        flows = hass.config_entries.flow
        form = await flows.async_init("mqtt", context={"source": "user"})
        await flows.async_configure(form["flow_id"], {"broker": "127.0.0.1", "port": int(port)})
    await hass.async_run()


asyncio.run(main(*sys.argv[1:]))
