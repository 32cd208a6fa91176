"""amqtt's broker, made to refuse MQTT 5. By itself it hangs on most such clients."""

import asyncio
from contextlib import suppress

import amqtt.broker
from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from monitor.mqtt.connection import EMBEDDED_REASON, UNSUPPORTED_PROTOCOL

MQTT_5 = b"\x00\x04MQTT\x05"  # the protocol's name and level, with which a CONNECT's body begins
MORE_LENGTH_FOLLOWS = 0x80
LONGEST_HEADER_BYTES = 5
HANG_UP_S = 2.0


def _refusal() -> bytes:
    """A CONNACK of MQTT 5, whose reason tells other stations which broker this is."""
    properties = Properties(PacketTypes.CONNACK)  # type: ignore[no-untyped-call]
    properties.ReasonString = EMBEDDED_REASON
    body: bytes = bytes([0, UNSUPPORTED_PROTOCOL]) + properties.pack()  # type: ignore[no-untyped-call]
    return bytes([PacketTypes.CONNACK << 4, len(body)]) + body


async def _read_opening(reader: asyncio.StreamReader) -> bytes:
    """A client's first bytes, up to its protocol's level."""
    header = await reader.readexactly(2)
    while header[-1] & MORE_LENGTH_FOLLOWS and len(header) < LONGEST_HEADER_BYTES:
        header += await reader.readexactly(1)
    return header + await reader.readexactly(len(MQTT_5))


class _RewoundReader(StreamReaderAdapter):  # type: ignore[misc]
    """Gives the bytes that were read already, and then the rest."""

    def __init__(self, opening: bytes, reader: asyncio.StreamReader) -> None:
        super().__init__(reader)
        self._opening = opening

    async def read(self, n: int = -1) -> bytes:
        data = self._opening if n < 0 else self._opening[:n]
        self._opening = self._opening[len(data) :]
        rest: bytes = await super().read(n if n < 0 else n - len(data))
        return data + rest


class Server(amqtt.broker.Broker):  # type: ignore[misc]
    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            opening = await _read_opening(reader)
            if opening.endswith(MQTT_5):
                writer.write(_refusal())
                # Closing with bytes unread would reset the connection, and lose the refusal.
                await asyncio.wait_for(reader.read(), HANG_UP_S)
            else:
                rewound = _RewoundReader(opening, reader)
                await self.external_connected(rewound, StreamWriterAdapter(writer), listener_name)
        writer.close()
