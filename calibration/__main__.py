"""`make calibrate`: calibrate every scenario, and show that a planted fault is caught."""

import argparse
import sys

from calibration.ranks import ALPHA, Calibration, calibrate
from calibration.scenarios import PLANTED, SCENARIOS


def _row(name: str, result: Calibration) -> str:
    p = result.p_values
    cells = (name, len(result.ranks), result.escalated, result.warned, len(p), f"{p.min():.2g}", p.idxmin())
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="make calibrate ARGS=", description=__doc__)
    parser.add_argument(
        "scenarios", nargs="*", choices=SCENARIOS, metavar="SCENARIO", help=", ".join(SCENARIOS)
    )
    parser.add_argument("--simulations", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    print("| scenario | simulations | escalated | warned | tests | smallest p | of |\n" + "|---" * 7 + "|")
    results = {}
    for name, scenario in (
        {name: SCENARIOS[name] for name in arguments.scenarios or SCENARIOS} | {"planted fault": PLANTED}
    ).items():
        results[name] = calibrate(name, scenario, arguments.simulations, seed=arguments.seed)
        print(_row(name, results[name]), *results[name].errors, sep="\n", flush=True)

    planted = results.pop("planted fault")
    bar = ALPHA / sum(len(result.p_values) for result in results.values())
    failed = [name for name, result in results.items() if result.errors or result.p_values.min() < bar]
    is_caught = planted.p_values.min() < bar
    print(f"\nA test fails below p = {bar:.1e}: {ALPHA} over all of them (Bonferroni).")
    print(
        f"Failed: {', '.join(failed) or 'none'}. The planted fault was {'caught' if is_caught else 'MISSED'}."
    )
    return int(bool(failed) or not is_caught)


if __name__ == "__main__":
    sys.exit(main())
