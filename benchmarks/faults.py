"""Break the production stack at seeded random moments, on both databases, and count the harm."""

import argparse

from tests.site import faults

from .harness import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1_000, help="Shared between the databases.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", choices=faults.DATABASES, help="Only this one.")
    options = parser.parse_args()
    databases = [options.database] if options.database else faults.DATABASES
    each = -(-options.faults // len(databases))
    reports = {database: faults.run(database, each, options.seed) for database in databases}
    titles = {
        "faults": f"{each * len(databases)} faults, with seed {options.seed}",
        "work": "Work done meanwhile",
        "violations": "Harm found afterwards",
    }
    for part, title in titles.items():
        counts = [report[part] for report in reports.values()]
        names = sorted(set().union(*counts))
        rows = [(name, *(f"{found.get(name, 0):,}" for found in counts)) for name in names]
        print_table(title, ["", *databases], rows)
    print_table(
        "Median time to answer, without Redis",
        ["database", "request", "Redis up", "hung", "stopped"],
        [
            (database, name, *(f"{taken:.0f} ms" for taken in by_state.values()))
            for database, report in reports.items()
            for name, by_state in report["timings"].items()
        ],
    )
    if any(any(report["violations"].values()) for report in reports.values()):
        raise SystemExit("Harm was found. The stack's logs are above.")


if __name__ == "__main__":
    main()
