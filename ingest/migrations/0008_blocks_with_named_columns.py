"""Rewrites the blocks of version 1, whose header had a width for each of nine fixed columns."""

import json
import struct
from typing import Any

import zstandard
from django.db import migrations, models
from django.db.models.functions import Substr

COLUMNS = (
    "label",
    "outcome",
    "seconds",
    "compile_seconds",
    "start",
    "cache_hits",
    "cache_misses",
    "graph_breaks",
    "recompiles",
)
OLD_HEADER = struct.Struct("<I9B")


def name_the_columns(apps: Any, _: Any) -> None:
    blocks = apps.get_model("ingest", "Block").objects
    old = blocks.alias(version=Substr("data", 1, 1, output_field=models.BinaryField())).filter(version=b"\x01")
    compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
    for pk in list(old.values_list("pk", flat=True)):
        raw = zstandard.decompress(blocks.get(pk=pk).data[1:])
        rows, *widths = OLD_HEADER.unpack_from(raw)
        named = json.dumps({name: width for name, width in zip(COLUMNS, widths, strict=True) if width}).encode()
        new = struct.pack("<IH", rows, len(named)) + named + raw[OLD_HEADER.size :]
        blocks.filter(pk=pk).update(data=b"\x02" + compressor.compress(new))


class Migration(migrations.Migration):
    dependencies = [("ingest", "0007_messages_and_links")]

    operations = [
        migrations.AlterField("worker", "queues", models.CharField(max_length=100)),
        migrations.RunPython(name_the_columns, migrations.RunPython.noop),
    ]
