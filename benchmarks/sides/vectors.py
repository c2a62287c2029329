"""What our `setup` does with a vector file: VECTORS WORDS."""

import json
import sys
import time
from pathlib import Path

from bidaf.features.vectors import read_vectors
from bidaf.files import large_file_key
from bidaf.settings import VectorSettings

path, words, began = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_bytes()), time.perf_counter()
large_file_key(path)
read_vectors(path, words, VectorSettings().common_words, None)
print(json.dumps({"seconds": time.perf_counter() - began}))
