"""Stand-ins for street tiles: a server on loopback, and PMTiles files whose tiles are all the same."""

import io
import json
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from matplotlib.image import imsave

VECTOR, PNG = 1, 2
_DEEPEST_ZOOM = 15


def street_image():
    """A PNG of pale blocks between white streets."""
    pixels = np.full((256, 256, 3), (226, 220, 208), np.uint8)
    is_street = np.arange(256) % 64 < 7
    pixels[is_street] = pixels[:, is_street] = 255
    imsave(image := io.BytesIO(), pixels, format="png")
    return image.getvalue()


def water_tile():
    """A Mapbox vector tile that one polygon of the layer `water` fills."""
    move_to, three_lines, close, forward, back = 9, 26, 15, 2 * 4096, 2 * 4096 - 1
    square = _varints(move_to, 0, 0, three_lines, forward, 0, 0, forward, back, 0, close)
    polygon = _varints(3 << 3, 3) + _message(4, square)
    return _message(3, _varints(15 << 3, 2) + _message(1, b"water") + _message(2, polygon))


def archive(tile, tile_type, attribution):
    """The bytes of an uncompressed PMTiles file that has this tile at every position and zoom."""
    count = (4 ** (_DEEPEST_ZOOM + 1) - 1) // 3
    directory = _varints(1, 0, count, len(tile), 1)
    metadata = json.dumps({"attribution": attribution}).encode()
    sections, start = [], 127
    for section in (directory, metadata, b"", tile):
        sections += [start, len(section)]
        start += len(section)
    world = (-1_800_000_000, -850_000_000, 1_800_000_000, 850_000_000)
    fields = (*sections, count, 1, 1, 1, 1, 1, tile_type, 0, _DEEPEST_ZOOM, *world, 0, 0, 0)
    return b"PMTiles\x03" + struct.pack("<11Q6B4iB2i", *fields) + directory + metadata + tile


@contextmanager
def tile_server():
    """Yields the address of a server that answers any path with a street image."""
    image = street_image()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "image/png")
            self.end_headers()
            self.wfile.write(image)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _varints(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number > 127:
            encoded.append(number & 127 | 128)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def _message(field, content):
    return _varints(field << 3 | 2, len(content)) + content
