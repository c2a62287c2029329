"""Our side, on a folder: READER FOLDER MODE PAIRS."""

import sys

from timing import answer_and_report

from bidaf import Index, Reader

reader, index = Reader.load(sys.argv[1]), Index.open(sys.argv[2])
answer_and_report(lambda pairs: [best.text for best, *_ in reader.ask_many([each for each, _ in pairs], index)])
