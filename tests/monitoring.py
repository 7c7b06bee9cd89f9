"""A daemon with services and HTTP, and what its pages say."""
import http.client
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

from harness import wait_until

TOKEN = "0123456789abcdef-token"


def own_copy(program, directory):
    """At a path that no other process has, so that a service can name it."""
    return Path(shutil.copy(program, tempfile.mkdtemp(dir=directory)))


class Monitor:
    """In the configuration, {token} and {dumps} stand for those paths."""

    def __init__(self, start_daemon, directory, config, **how):
        self.config, self.token, self.dumps = (directory / name
                                               for name in ("conf", "token", "dumps"))
        self.token.write_text(TOKEN + "\n")
        self.token.chmod(0o600)
        self.write(config)
        self.daemon = start_daemon("--config", self.config, "--http", "127.0.0.1:0", **how)
        self.address = re.search(r"serving http://(\S+)", self.daemon.log())[1]

    def write(self, config):
        self.config.write_text(config.format(token=self.token, dumps=self.dumps))

    def reload(self, config):
        before = self.daemon.log()
        self.write(config)
        os.kill(self.daemon.pid, signal.SIGHUP)
        wait_until(lambda: re.search("reloaded|rules stay", self.daemon.log()[len(before):]))

    def ask(self, path, token=TOKEN, method="GET"):
        """Sends a request, and gives the connection."""
        connection = http.client.HTTPConnection(self.address, timeout=30)
        connection.request(method, path,
                           headers={"Authorization": f"Bearer {token}"} if token else {})
        return connection

    def get(self, path, status=200, **how):
        connection = self.ask(path, **how)
        response = connection.getresponse()
        body = response.read().decode(errors="surrogateescape")
        connection.close()
        assert response.status == status, body
        return body

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        found = re.findall(rf"^stackpeek_{name}(\S*) (\S+)$", self.get("/metrics", token=None),
                           re.M)
        assert found
        return sum(float(value) for have, value in found
                   if all(f'{key}="{wanted}"' in have for key, wanted in labels.items()))

    def wait_for(self, name, value, **labels):
        wait_until(lambda: self.metric(name, **labels) == value)

    def wait_rounds(self, count):
        rounds = self.metric("watch_rounds_total")
        wait_until(lambda: self.metric("watch_rounds_total") >= rounds + count)

    def saved(self):
        return sorted(self.dumps.glob("[!.]*.stackpeek"))
