"""Relays an engine's calls to a running AWS provider, and answers schema requests from a cache.

The provider needs seconds to describe its types, and as long to check them all when it validates
its own settings. Each engine command asks for both. The relay keeps those answers on disk and cuts
the schema down to the types in use. Every call about a resource passes unchanged.

usage: schema_relay.py PROVIDER_SOCKET OWN_SOCKET CACHE_DIR TYPE...
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

SCHEMA_CALLS = ("GetSchema", "GetResourceIdentitySchemas")
VALIDATION_CALL = "PrepareProviderConfig"
UNLIMITED = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]
LENGTH_DELIMITED = 2


class Relay(grpc.GenericRpcHandler):
    def __init__(self, provider: grpc.Channel, cache: Path, types: set[bytes]) -> None:
        self.provider = provider
        self.cache = cache
        self.types = types

    def service(
        self, details: grpc.HandlerCallDetails
    ) -> "grpc.RpcMethodHandler[bytes, bytes] | None":
        """Serves the provider protocol. The plugin's log streams are optional and left out."""
        method = details.method
        if not method.startswith("/tfplugin5."):
            return None
        return grpc.unary_unary_rpc_method_handler(lambda request, _: self.answer(method, request))

    def answer(self, method: str, request: bytes) -> bytes:
        name = method.rpartition("/")[2]
        if name in SCHEMA_CALLS:
            schema = self.cached(method, request)
            return b"".join(raw for raw, body in fields(schema) if self.keeps(body))
        if name == VALIDATION_CALL:
            return self.cached(method, request)
        return self.forward(method, request)

    def cached(self, method: str, request: bytes) -> bytes:
        saved = self.cache / hashlib.sha256(method.encode() + request).hexdigest()
        if not saved.exists():
            partial = saved.with_suffix(f".{os.getpid()}")
            partial.write_bytes(self.forward(method, request))
            partial.replace(saved)
        return saved.read_bytes()

    def forward(self, method: str, request: bytes) -> bytes:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self.provider.unary_unary(method)
        return call(request)

    def keeps(self, body: bytes) -> bool:
        """A type's schema is a map entry, and the first field of that is the type's name."""
        _, key = next(fields(body), (b"", b""))
        return not key.startswith(b"aws_") or key in self.types


def fields(message: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yields each protobuf field whole, with its body. Schemas have no fixed-width fields."""
    start = 0
    while start < len(message):
        tag, after_tag = varint(message, start)
        size, body = varint(message, after_tag)
        end = body + size if tag & 7 == LENGTH_DELIMITED else body
        yield message[start:end], message[body:end]
        start = end


def varint(message: bytes, start: int) -> tuple[int, int]:
    """Returns the number at `start` and the offset after it."""
    end = start
    while message[end] & 0x80:
        end += 1
    return sum((byte & 0x7F) << 7 * n for n, byte in enumerate(message[start : end + 1])), end + 1


def main(provider_socket: str, own_socket: str, cache: str, *types: str) -> None:
    Path(cache).mkdir(parents=True, exist_ok=True)
    direct = [*UNLIMITED, ("grpc.enable_http_proxy", 0)]
    provider = grpc.insecure_channel(f"unix:{provider_socket}", direct)
    relay = Relay(provider, Path(cache), {name.encode() for name in types})
    server = grpc.server(ThreadPoolExecutor(128), [relay], options=UNLIMITED)
    server.add_insecure_port(f"unix:{own_socket}")
    server.start()
    print("listening on", own_socket, flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
