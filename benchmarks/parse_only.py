"""The peer of an import: unpack and parse the manifest's files with the standard library."""

import bz2
import csv
import gzip
import json

import data

for path in data.files():
    if path.suffix == ".pdf":
        path.read_bytes()
        continue
    opener = {".bz2": bz2.open, ".gz": gzip.open}.get(path.suffix, open)
    with opener(path, "rt", encoding="utf-8", newline="\n") as stream:
        if ".jsonl" in path.suffixes:
            for line in stream:
                json.loads(line)
        elif ".json" in path.suffixes:
            json.load(stream)
        else:
            list(csv.reader(stream, delimiter="\t" if ".tsv" in path.suffixes else ","))
