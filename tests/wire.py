"""A client of the daemon's socket, on classes that protoc generates from stackpeek.proto."""
import functools
import importlib.util
import os
import socket
import struct
import tempfile

from harness import ROOT, run


@functools.cache
def messages():
    with tempfile.TemporaryDirectory() as directory:
        run("protoc", f"--proto_path={ROOT}/proto", f"--python_out={directory}", "stackpeek.proto")
        spec = importlib.util.spec_from_file_location("pb", f"{directory}/stackpeek_pb2.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module


def framed(body):
    return struct.pack(">I", len(body)) + body


def request(id=1, **fields):
    return framed(messages().Request(id=id, **fields).SerializeToString())


class Connection:
    def __init__(self, path, user=None):
        self.socket = socket.socket(socket.AF_UNIX)
        if user is not None:
            os.seteuid(user)
        try:
            self.socket.connect(str(path))
        finally:
            os.seteuid(0)
        self.socket.settimeout(30)
        self.incoming = self.socket.makefile("rb")
        self.send = self.socket.sendall

    def close(self):
        self.incoming.close()
        self.socket.close()

    def receive(self):
        """None once the daemon has hung up."""
        head = self.incoming.read(4)
        if not head:
            return None
        return messages().Response.FromString(self.incoming.read(struct.unpack(">I", head)[0]))

    def answer(self):
        """The responses up to one that is the last of its request."""
        responses = [self.receive()]
        while not responses[-1].done:
            responses.append(self.receive())
        return responses

    def ask(self, **fields):
        self.send(request(**fields))
        return self.answer()

    def snapshot(self, pid, id=1, **fields):
        """The one Process, merged from its parts."""
        process = messages().Process()
        for response in self.ask(id=id, snapshot={"pids": [pid], **fields}):
            assert not response.HasField("error"), response.error.message
            process.MergeFrom(response.process)
        return process


def error_of(responses):
    """The one error among them, as (code, message)."""
    [error] = [response.error for response in responses if response.HasField("error")]
    return messages().Error.Code.Name(error.code), error.message
