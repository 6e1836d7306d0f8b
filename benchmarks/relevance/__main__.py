"""Run with `python -m benchmarks.relevance`. Exits 1 when a target is missed or cannot be measured."""

import asyncio
import sys
from importlib.util import find_spec
from statistics import fmean

from benchmarks.relevance import cost, engines
from benchmarks.relevance.judged import REAL_ENGINES, JudgedSet, load
from benchmarks.relevance.trial import Trial, interval, run
from testbed import data

_HEADING = "| Set | Engines | SearXNG | Sounder | Difference | Junk: SearXNG, Sounder | Noted | Target |"


class Report:
    def __init__(self) -> None:
        self.all_met = True

    def verdict(self, target: str, met: bool) -> str:
        self.all_met &= met
        return f"{target}: {'met' if met else 'MISSED'}"

    def row(self, judged: JudgedSet, case: str, trial: Trial, target: str = "", met: bool = True) -> None:
        shares = fmean(trial.searxng.junk), fmean(trial.sounder.junk)
        cells = (
            judged.name,
            case,
            interval(trial.searxng.ndcg),
            interval(trial.sounder.ndcg),
            interval(trial.gains, "+"),
            ", ".join(f"{share:.1%}" for share in shares) if any(shares) else "",
            f"{trial.noted:.1%}",
            target and self.verdict(target, met),
        )
        print("|", " | ".join(cells), "|", flush=True)

    async def targets(self, judged: JudgedSet) -> None:
        real, keyword, dense, junk = (
            engines.recorded(judged, name) for name in ("real", "sim-keyword", "sim-dense", "sim-junk")
        )
        clean = await run(judged, [real])
        self.row(judged, "one good", clean, "≥ -0.005", fmean(clean.gains) >= -0.005)

        trial = await run(judged, [real, keyword, dense])
        self.row(judged, "three clean", trial, "≥ -0.01", fmean(trial.gains) >= -0.01)

        trial = await run(judged, [real], [junk])
        target, met = "95% of one good", fmean(trial.sounder.ndcg) >= 0.95 * fmean(clean.sounder.ndcg)
        if judged.name == "en-qacc":
            target, met = f"{target}, junk ≤ 5%", met and fmean(trial.sounder.junk) <= 0.05
        self.row(judged, "one good, one junk", trial, target, met)

        trial = await run(judged, [real, keyword, dense], [junk])
        met = fmean(trial.gains) >= 0.03 and fmean(trial.sounder.junk) < fmean(trial.searxng.junk) / 2
        self.row(judged, "three, one junk", trial, "≥ +0.03, half the junk", met)

    async def reranked(self, judged: JudgedSet) -> None:
        if not find_spec("sentence_transformers"):
            self.all_met = False
            print("The reranker was not measured: install benchmarks/relevance/requirements.txt.")
            return
        from benchmarks.relevance.cross_encoder import CrossEncoderServer

        with CrossEncoderServer() as server:
            trial = await run(judged, [engines.recorded(judged, "real")], rerank={"endpoint": server.url})
        self.row(judged, "one good, reranked", trial, "≥ +0.03", fmean(trial.gains) >= 0.03)

    async def harder_cases(self, judged: JudgedSet, other: JudgedSet) -> None:
        real, keyword, junk = (engines.recorded(judged, name) for name in ("real", "sim-keyword", "sim-junk"))
        paraphrasing = engines.paraphrasing(judged)
        cases = {
            "one good, sign-in pages": ([real], [engines.sign_in_pages]),
            "one good, first word only": ([real], [engines.first_word_only(judged)]),
            "one good, another language": ([real], [engines.other_language(other)]),
            "one good, two junk that agree": ([real], [junk, junk]),
            "one good, spam that repeats the query": ([real], [engines.echoing(judged)]),
            "one paraphrasing, one junk": ([paraphrasing], [junk]),
            "one paraphrasing, one keyword": ([paraphrasing, engines.without(keyword, real)], []),
        }
        for case, (good, bad) in cases.items():
            self.row(judged, case, await run(judged, good, bad))

    def topics(self, sets: list[JudgedSet]) -> None:
        if not find_spec("opencc"):
            self.all_met = False
            print("The topic check was not measured: install benchmarks/relevance/requirements.txt.")
            return
        from benchmarks.relevance import topic

        print("\n| Set | List and query | Cases | Called off-topic |", "|---" * 4 + "|", sep="\n")
        for judged in sets:
            verdicts = topic.verdicts(judged)
            for kind, found in verdicts.items():
                print(f"| {judged.name} | {kind} | {len(found)} | {fmean(found):.1%} |")
            for group, target in (("misspelt", "≤ 5%"), ("other", "≥ 90%")):
                found = [it for kind, each in verdicts.items() if kind.startswith(group) for it in each]
                said = self.verdict(
                    target, fmean(found) <= 0.05 if group == "misspelt" else fmean(found) >= 0.9
                )
                print(f"| {judged.name} | {group}: all | {len(found)} | {fmean(found):.1%} ({said}) |")

    def costs(self, judged: JudgedSet) -> None:
        few, many = (cost.milliseconds(judged, size) for size in cost.SIZES)
        verdict = self.verdict("2 ms, linear", few <= 2 and many <= 10 * few)
        print(f"| {judged.name} | {few:.2f} ms | {many:.2f} ms | {many / few:.1f} | {verdict} |")


async def main() -> bool:
    folders = [data.find("relevance", name) for name in REAL_ENGINES]
    if not all(folders):
        print("Skipped:", data.reason("relevance"))
        return True
    english, chinese = sets = [load(folder) for folder in folders if folder]
    report = Report()
    print("nDCG@8, with 95% confidence intervals over queries", _HEADING, "|---" * 8 + "|", sep="\n")
    for judged in sets:
        await report.targets(judged)
    await report.reranked(english)
    await report.harder_cases(english, chinese)
    await report.harder_cases(chinese, english)
    report.topics(sets)
    print("\n| Set | 40 candidates | 400 | Ratio | Target |", "|---" * 5 + "|", sep="\n")
    for judged in sets:
        report.costs(judged)
    return report.all_met


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else 1)
