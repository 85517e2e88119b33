"""What each family of signals gives `blend`, under the protocol `stream` on the validation part.

    python benchmarks/ablation.py DATA/gowalla-nyc DATA/foursquare-nyc DATA/weeplaces-nyc

The shortlists stay as they are, and the network is tuned again without each family.
"""

from pathlib import Path

from common import parser_of, print_table, tables_in

import placewalk
from placewalk.methods.blend.signals.columns import FAMILIES


def rows(folders):
    methods = ["blend", *({"method": "blend", "label": family, "without": [family]} for family in FAMILIES)]
    for folder in folders:
        settings = {"protocol": "stream", "part": "validation", "forms": "exact", "tasks": "any", "privacy": False}
        found = placewalk.evaluate(placewalk.load(*tables_in(folder)), methods, **settings)
        whole, *rest = (found.value(label, "any", "ndcg", k=10) for label in ("blend", *FAMILIES))
        yield [folder.name, f"{whole:.3f}", *(f"{value / whole - 1:+.1%}" for value in rest)]


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    header = ["Data", "`blend`", *(f"without {family}" for family in FAMILIES)]
    print_table("NDCG@10", header, rows(parser.parse_args().folders))
