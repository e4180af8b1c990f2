"""Small files with real headers."""

import io
import struct
import zlib

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def png(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    rows = zlib.compress(bytes((1 + (width + 7) // 8) * height))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def pdf(texts):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, file = PdfWriter(), io.BytesIO()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Courier"))
    for text in texts:
        page, stream = writer.add_blank_page(600, 800), ContentStream(None, writer)
        page[NameObject("/Resources")] = named(Font=named(F=font))
        stream.set_data(f"BT /F 9 Tf 20 700 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    writer.write(file)
    return file.getvalue()
