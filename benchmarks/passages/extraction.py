"""How closely the text read from a saved page matches its reference text."""

import gzip
import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean, harmonic_mean

from benchmarks.passages.stage import Result, snippets, stage
from testbed import faults

TARGET_F1 = 0.95


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + 4]) for at in range(len(words) - 3))


async def report(folder: Path) -> bool:
    precisions, recalls = [], []
    with stage() as web:
        # With room for all of it, a page's passages are its whole main text.
        async with web.sounder(passages=1, maxChars=100_000) as sounder:
            for saved in map(json.loads, (folder / "pages.jsonl").read_bytes().splitlines()):
                web.show([Result(faults.status(200, gzip.decompress((folder / saved["file"]).read_bytes())))])
                [text] = await snippets(sounder, " ".join(saved["text"].split()[:12])[:100])
                found, wanted = _shingles(text), _shingles(saved["text"])
                precisions.append((found & wanted).total() / (found.total() or 1))
                recalls.append((found & wanted).total() / wanted.total())
    precision, recall = fmean(precisions), fmean(recalls)
    f1 = harmonic_mean([precision, recall])
    print(f"\nExtraction, {len(recalls)} pages (target: F1 {TARGET_F1})")
    print(f"precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}")
    return f1 >= TARGET_F1
