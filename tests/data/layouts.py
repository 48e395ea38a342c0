"""Other programs' token files, written from their descriptions."""

import struct


def llmc_file(ids, magic=20240520, version=1, code="H"):
    return struct.pack(f"<3i1012x{len(ids)}{code}", magic, version, len(ids), *ids)


def nanogpt_file(ids):
    return struct.pack(f"<{len(ids)}H", *ids)
