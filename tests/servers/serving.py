"""The view and the HTTP listener of the Python test servers."""

import socket
from pathlib import Path

import uvicorn

URI = "ui://notes/view.html"
HTML = Path(__file__).with_name("view.html").read_text()


def listen(app):
    """Serves on a free loopback port, and prints it for the test that started this server."""
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
