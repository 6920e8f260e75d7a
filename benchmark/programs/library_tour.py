"""Works through much of CPython and its C modules. usage: library_tour.py SECONDS"""

import collections
import dataclasses
import decimal
import difflib
import hashlib
import io
import lzma
import marshal
import sqlite3
import sys
import time
import tokenize
from pathlib import Path
from xml.etree import ElementTree


def tour(source: str) -> None:
    marshal.loads(marshal.dumps(compile(source, "tour", "exec")))
    tokens = [token.string for token in tokenize.generate_tokens(io.StringIO(source).readline)]
    counts = collections.Counter(token for token in tokens if token.isidentifier())
    difflib.get_close_matches("fields", counts)
    root = ElementTree.Element("names")
    for name, count in counts.most_common():
        ElementTree.SubElement(root, "name", share=str(decimal.Decimal(count) / len(tokens))).text = name
    document = ElementTree.tostring(root)
    ElementTree.fromstring(document)
    hashlib.sha3_256(lzma.compress(document, preset=0))
    database = sqlite3.connect(":memory:")
    database.execute("create table names (name primary key, count)")
    database.executemany("insert into names values (?, ?)", counts.items())
    database.close()


if __name__ == "__main__":
    text = Path(dataclasses.__file__).read_text()
    end = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < end:
        tour(text)
