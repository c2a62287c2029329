"""Our side, as a library: READER PRECISION MODE PAIRS."""

import sys

from timing import answer_and_report

from bidaf import Reader

reader = Reader.load(sys.argv[1], precision=sys.argv[2])
answer_and_report(lambda pairs: [answer.text for answer in reader.answer_many(pairs)])
