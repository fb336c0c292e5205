"""The default recipe on rendered boards, clear and not: python -m tests.benchmarks.rendered

These guard against regressions, and say nothing of accuracy on real wood.
"""

from collections import Counter

from tests.support.rendered_scores import clear_boards, usual_boards


def main():
    clear = list(clear_boards(200))
    print("200 clear boards:", dict(Counter(str(found.cut_status) for found, _ in clear)))
    print("  reports:", dict(Counter(defect.kind for found, _ in clear for defect in found.defects)))
    print("  boards that lost value:", sum(lost for _, lost in clear))
    statuses, drawn, hits, false = usual_boards(60)
    print("60 usual boards:", dict(statuses))
    for kind in sorted(drawn | false):
        print(f"  {kind}: {hits[kind]} of {drawn[kind]} found, {false[kind]} false")


if __name__ == "__main__":
    main()
