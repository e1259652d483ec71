"""DNS servers for a test: dnsmasq, and a scripted one that can fail."""

import enum
import ipaddress
import shutil
import socket
import struct
import subprocess
import threading
from collections import Counter
from pathlib import Path
from typing import Any

from support import config
from support.config import Config
from support.net import Address, is_listening
from support.wait import wait_until

A = 1
AAAA = 28


class Trouble(enum.Enum):
    SERVFAIL = enum.auto()
    SILENCE = enum.auto()


def resolver_config(*servers: Address, tcp: bool = False, **fields: Any) -> Config:
    """The field that makes a cluster or a DNS cache ask these servers and no other."""
    options = {"no_default_search_domain": True, "use_tcp_for_dns_lookups": tcp}
    cares = config.extension(
        "envoy.network.dns_resolver.cares",
        "network.dns_resolver.cares.v3.CaresDnsResolverConfig",
        resolvers=[config.address(server) for server in servers],
        dns_resolver_options=options,
        **{"query_timeout_seconds": 1, "query_tries": 1} | fields,
    )
    return {"typed_dns_resolver_config": cares}


class Dnsmasq:
    """Answers for names under .test from `hosts`, which maps names to addresses."""

    def __init__(self, address: Address, file: Path, hosts: dict[str, list[str]]) -> None:
        self.address = address
        file.write_text("".join(f"{ip} {name}\n" for name, ips in hosts.items() for ip in ips))
        flags = (
            "--no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces "
            f"--local=/test/ --listen-address={address.host} --port={address.port}"
        )
        program = shutil.which("dnsmasq") or "/usr/sbin/dnsmasq"
        self._process = subprocess.Popen([program, *flags.split(), f"--addn-hosts={file}"])
        wait_until(lambda: is_listening(address), "dnsmasq")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


class ScriptedResolver:
    """Answers from `records`, unless `trouble` names the type of query."""

    def __init__(self) -> None:
        self.records: dict[str, list[str]] = {}
        self.trouble: dict[int, Trouble] = {}
        self.ttl = 0
        self.queries: Counter[str] = Counter()
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.address = Address(*self._socket.getsockname())
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def wait_for_queries(self, name: str, more: int) -> None:
        goal = self.queries[name] + more
        wait_until(lambda: self.queries[name] >= goal, f"{more} more queries for {name}")

    def close(self) -> None:
        self._socket.sendto(b"", self.address.native)
        self._thread.join()
        self._socket.close()

    def _serve(self) -> None:
        while True:
            query, client = self._socket.recvfrom(4096)
            if not query:
                return
            if response := self._answer(query):
                self._socket.sendto(response, client)

    def _answer(self, query: bytes) -> bytes | None:
        labels, end = [], 12
        while length := query[end]:
            labels.append(query[end + 1 : end + 1 + length].decode().lower())
            end += length + 1
        name, kind = ".".join(labels), int.from_bytes(query[end + 1 : end + 3])
        trouble = self.trouble.get(kind)
        known = self.records.get(name)
        self.queries[name] += 1
        if trouble is Trouble.SILENCE:
            return None
        code = 2 if trouble else 3 if known is None else 0
        packed = [ipaddress.ip_address(ip).packed for ip in known or [] if not trouble]
        answers = [
            struct.pack("!HHHIH", 0xC00C, kind, 1, self.ttl, len(ip)) + ip
            for ip in packed
            if len(ip) == (4 if kind == A else 16)
        ]
        head = query[:2] + struct.pack("!5H", 0x8180 | code, 1, len(answers), 0, 0)
        return head + query[12 : end + 5] + b"".join(answers)
