"""Unpack and parse the manifest's files with the standard library, as the import's baseline."""

import bz2
import csv
import gzip
import json
import lzma
import tarfile

import data

for path in data.files():
    if path.suffix == ".pdf":
        path.read_bytes()
        continue
    if ".tar" in path.suffixes:
        with tarfile.open(path) as archive:
            for stream in filter(None, map(archive.extractfile, archive)):
                stream.read()
        continue
    opener = {".bz2": bz2.open, ".gz": gzip.open, ".xz": lzma.open}.get(path.suffix, open)
    with opener(path, "rt", encoding="utf-8", newline="\n") as stream:
        if ".jsonl" in path.suffixes:
            for line in stream:
                json.loads(line)
        elif ".json" in path.suffixes:
            json.load(stream)
        else:
            list(csv.reader(stream, delimiter="\t" if ".tsv" in path.suffixes else ","))
